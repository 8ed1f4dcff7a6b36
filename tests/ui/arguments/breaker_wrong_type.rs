use retry_core::{RetryBudget, retry};

static BUDGET: RetryBudget = RetryBudget::new(5, 0.1);

#[retry(breaker = BUDGET)]
fn fetch() -> std::io::Result<()> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
