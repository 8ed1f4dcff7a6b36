use retry_core::retry;

#[retry(last_error = error)]
pub fn fetch(error: u8) -> Result<u8, String> {
    Ok(error)
}

fn main() {}
