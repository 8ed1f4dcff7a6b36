use retry_core::retry;

#[retry(retry_after = |_| 5)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
