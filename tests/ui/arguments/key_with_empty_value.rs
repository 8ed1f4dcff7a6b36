use retry_core::retry;

#[retry(jitter = , seed = 1)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
