use retry_core::retry;

#[retry(max_retries = 4_294_967_296)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
