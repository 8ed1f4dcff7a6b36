use retry_core::retry;

#[retry(jitter = "full")]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
