use retry_core::retry;

#[retry(clone(promt))]
fn fetch(prompt: String) -> Result<(), String> {
    Err(prompt)
}

fn main() {
    let _ = fetch(String::new());
}
