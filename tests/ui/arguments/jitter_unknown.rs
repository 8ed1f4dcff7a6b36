use retry_core::retry;

#[retry(jitter = ful)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
