use retry_core::retry;

#[retry(colour = 3)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
