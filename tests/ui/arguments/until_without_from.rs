use retry_core::retry;

#[retry(until = |value| *value > 0)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
