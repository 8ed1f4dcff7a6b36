use retry_core::retry;

#[retry(attempt = 3)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
