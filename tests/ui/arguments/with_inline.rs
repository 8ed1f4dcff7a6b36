use retry_core::retry;

#[retry(with = retry_core::Retry::new(retry_core::Policy::new()).when(|_| true))]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
