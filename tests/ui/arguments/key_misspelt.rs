use retry_core::retry;

#[retry(max_retires = 3)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
