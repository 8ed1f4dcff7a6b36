#[retry_core::retry(max_elapsed_ms = 100, sleeper = drop)]
fn read() -> Result<(), ()> {
    Ok(())
}

fn main() {
    let _ = read();
}
