use retry_core::retry;

#[retry(retries = 3)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
