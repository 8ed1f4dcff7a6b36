use retry_core::retry;

#[retry(breaker_when = |_| true)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
