use retry_core::retry;

#[retry]
fn fetch(text: String) -> Result<(), String> {
    let length = text.len() + ;
    Ok(())
}

fn main() {
    let _ = fetch(String::new());
}
