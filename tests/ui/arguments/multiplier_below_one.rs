use retry_core::retry;

#[retry(multiplier = 0.5)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
