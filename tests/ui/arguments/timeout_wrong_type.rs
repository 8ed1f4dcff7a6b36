use retry_core::retry;

#[retry(timeout = millis, timeout_error = String::new())]
pub async fn fetch(millis: u64) -> Result<u8, String> {
    Ok(1)
}

fn main() {}
