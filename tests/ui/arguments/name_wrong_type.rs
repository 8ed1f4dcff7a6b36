use retry_core::retry;

#[retry(name = 7)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
