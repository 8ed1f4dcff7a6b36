use retry_core::retry;

#[retry(max_elapsed_ms = "5s")]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
