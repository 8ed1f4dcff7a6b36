use retry_core::retry;

#[retry(attempt = last, last_error = last)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
