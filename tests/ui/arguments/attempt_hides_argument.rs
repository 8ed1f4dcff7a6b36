use retry_core::retry;

#[retry(attempt = count)]
fn fetch(count: u32) -> Option<u32> {
    Some(count)
}

fn main() {
    let _ = fetch(1);
}
