use retry_core::retry;

#[retry(until_else = Ok, until = true)]
fn fetch() -> Result<(), String> {
    Ok(())
}

fn main() {
    let _ = fetch();
}
