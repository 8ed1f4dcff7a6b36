use retry_core::retry;

fn make() -> retry_core::Retry<String> {
    retry_core::Retry::default()
}

#[retry(with = make())]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
