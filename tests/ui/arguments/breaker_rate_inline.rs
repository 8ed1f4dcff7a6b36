use retry_core::retry;

#[retry(breaker = retry_core::CircuitBreaker::failure_rate(0.5, 9, LONG, LONG))]
pub fn fetch() -> Result<u8, String> {
    Ok(1)
}

fn main() {}
