use retry_core::retry;

#[retry(budget = retry_core::RetryBudget::new(5, 0.1))]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
