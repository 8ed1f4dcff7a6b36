use retry_core::retry;

#[retry(with = retry)]
pub fn fetch(retry: &retry_core::Retry<u8>) -> Result<u8, String> {
    Ok(1)
}

fn main() {}
