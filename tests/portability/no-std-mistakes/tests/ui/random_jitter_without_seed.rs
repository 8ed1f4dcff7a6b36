#[retry_core::retry(jitter = full, sleeper = drop)]
fn read() -> Result<(), ()> {
    Ok(())
}

fn main() {
    let _ = read();
}
