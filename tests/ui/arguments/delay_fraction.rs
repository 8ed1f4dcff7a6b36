use retry_core::retry;

#[retry(base_delay_ms = 1.5)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
