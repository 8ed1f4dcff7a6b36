use retry_core::{CircuitBreaker, retry};

static BREAKER: CircuitBreaker = CircuitBreaker::new(5, std::time::Duration::ZERO);

#[retry(breaker = BREAKER)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
