use retry_core::retry;

#[retry(max_retries = -1)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
