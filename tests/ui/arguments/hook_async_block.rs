use retry_core::retry;

#[retry(on_retry = |_| async {})]
pub async fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
