use retry_core::retry;

#[retry(base_delay_ms = 1000, max_delay_ms = 500)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
