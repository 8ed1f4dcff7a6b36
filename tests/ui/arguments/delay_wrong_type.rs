use retry_core::retry;

#[retry(delay = |event| event.attempt())]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
