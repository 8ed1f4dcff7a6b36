use retry_core::retry;

const RETRIES: usize = 3;

#[retry(max_retries = RETRIES)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
