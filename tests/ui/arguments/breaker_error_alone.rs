use retry_core::retry;

#[retry(breaker_error = String::new())]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
