use retry_core::retry;

#[retry(keep(source))]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
