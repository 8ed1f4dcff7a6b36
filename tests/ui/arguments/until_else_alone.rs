use retry_core::retry;

#[retry(until_else = Ok)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
