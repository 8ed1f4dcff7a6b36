use retry_core::retry;

#[retry(or_else = async |_, _| Ok(0))]
pub async fn fetch() -> Result<u8, ()> {
    Err(())
}

fn main() {}
