#[retry_core::retry]
fn read() -> Result<(), ()> {
    Ok(())
}

fn main() {
    let _ = read();
}
