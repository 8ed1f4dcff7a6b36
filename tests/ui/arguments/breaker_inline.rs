use retry_core::retry;

#[retry(breaker = &retry_core::CircuitBreaker::new(5, std::time::Duration::ZERO))]
fn fetch() -> std::io::Result<()> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
