use retry_core::retry;

#[retry]
fn fetch() -> impl Future<Output = Option<()>> {
    std::future::ready(None)
}

fn main() {
    let _ = fetch();
}
