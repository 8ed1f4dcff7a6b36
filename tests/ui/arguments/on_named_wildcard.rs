use retry_core::retry;

#[retry(on = error @ (_))]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
