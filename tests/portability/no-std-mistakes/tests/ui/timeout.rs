#[retry_core::retry(timeout_ms = 100, sleeper = |_| async {})]
async fn read() -> Result<(), ()> {
    Ok(())
}

fn main() {
    let _ = read();
}
