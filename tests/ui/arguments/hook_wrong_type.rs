use retry_core::retry;

fn log(_: u32) {}

#[retry(on_retry = log)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
