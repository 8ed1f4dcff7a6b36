use retry_core::{RetryBudget, retry};

const BUDGET: RetryBudget = RetryBudget::new(5, 0.1);

#[retry(budget = BUDGET)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
