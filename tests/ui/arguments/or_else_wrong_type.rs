use retry_core::retry;

#[retry(or_else = |error, _| error)]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
