#[retry_core::retry(breaker = BREAKER, sleeper = drop)]
fn read() -> Result<(), ()> {
    Ok(())
}

fn main() {
    let _ = read();
}
