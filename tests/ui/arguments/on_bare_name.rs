use retry_core::retry;

#[retry(on = ConnectionReset)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
