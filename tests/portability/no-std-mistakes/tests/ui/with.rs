use retry_core::retry;

#[retry(with = retry, sleeper = |_| ())]
pub fn fetch() -> Result<(), ()> {
    Ok(())
}

fn main() {}
