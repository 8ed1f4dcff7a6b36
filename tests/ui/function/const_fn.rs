use retry_core::retry;

#[retry]
const fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
