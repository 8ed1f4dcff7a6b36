use retry_core::retry;

#[retry(timeout_ms = 5, timeout = std::time::Duration::MAX)]
pub async fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
