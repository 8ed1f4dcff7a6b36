use retry_core::retry;

#[retry(max_retry_after_ms = 1000)]
fn load() -> Result<(), ()> {
    Ok(())
}

fn main() {}
