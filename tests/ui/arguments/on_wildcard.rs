use retry_core::retry;

#[retry(on = "busy" | _)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
