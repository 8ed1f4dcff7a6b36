use retry_core::retry;

#[retry(sleeper = |delay| std::thread::sleep(delay))]
async fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
