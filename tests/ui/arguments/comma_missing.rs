use retry_core::retry;

#[retry(max_retries = 3 seed = 1)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
