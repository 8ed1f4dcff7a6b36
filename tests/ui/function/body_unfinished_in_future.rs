use retry_core::retry;

#[retry(max_retries = retries, keep(text), attempt = attempt)]
fn fetch(retries: u32) -> impl Future<Output = Option<usize>> {
    let text = String::new();
    async move { Some(text.len() + ) }
}

fn main() {
    let _ = fetch(1);
}
