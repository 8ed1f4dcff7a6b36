use retry_core::retry;

#[retry(sleeper = |_| async {})]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
