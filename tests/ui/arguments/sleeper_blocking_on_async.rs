use retry_core::retry;

#[retry(sleeper = std::thread::sleep)]
async fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
