use retry_core::{CircuitBreaker, retry};

const BREAKER: CircuitBreaker = CircuitBreaker::new(5, std::time::Duration::ZERO);

#[retry(breaker = BREAKER)]
fn fetch() -> std::io::Result<()> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
