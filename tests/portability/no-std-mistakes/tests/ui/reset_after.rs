use retry_core::retry;

#[retry(reset_after_ms = 5, sleeper = |_| ())]
pub fn fetch() -> Result<(), ()> {
    Ok(())
}

fn main() {}
