use retry_core::retry;

#[retry(max_retries = 3usize)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
