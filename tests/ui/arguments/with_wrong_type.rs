use retry_core::retry;

#[retry(with = policy)]
pub fn fetch(policy: retry_core::Policy) -> Result<u8, String> {
    Ok(1)
}

fn main() {}
