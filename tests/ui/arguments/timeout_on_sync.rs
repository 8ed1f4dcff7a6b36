use retry_core::retry;

#[retry(timeout_ms = 100)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
