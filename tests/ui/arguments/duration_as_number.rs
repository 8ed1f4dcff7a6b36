use retry_core::retry;

#[retry(base_delay = 500)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
