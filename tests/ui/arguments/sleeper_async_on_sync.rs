use retry_core::retry;

#[retry(sleeper = retry_core::sleep_async)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
