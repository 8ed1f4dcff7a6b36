use retry_core::retry;

#[retry(timeout_error = String::new())]
async fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
