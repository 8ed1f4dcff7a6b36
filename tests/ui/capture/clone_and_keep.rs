use retry_core::retry;

#[retry(clone(prompt), keep(prompt))]
fn fetch(prompt: String) -> Result<(), String> {
    Err(prompt)
}

fn main() {
    let _ = fetch(String::new());
}
