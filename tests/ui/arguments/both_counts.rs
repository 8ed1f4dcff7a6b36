use retry_core::retry;

#[retry(max_retries = 3, max_attempts = 4)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
