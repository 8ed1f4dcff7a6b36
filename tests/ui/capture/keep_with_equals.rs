use retry_core::retry;

#[retry(keep = prompt)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
