use retry_core::retry;

#[retry(max_retries = 1)]
fn fetch() -> String {
    String::new()
}

fn main() {
    let _ = fetch();
}
