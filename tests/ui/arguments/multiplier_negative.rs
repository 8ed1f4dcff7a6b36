use retry_core::retry;

#[retry(multiplier = -2)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
