use retry_core::retry;

fn boxed<F>(future: F) -> std::pin::Pin<Box<F>> {
    Box::pin(future)
}

#[retry]
fn fetch() -> std::pin::Pin<Box<dyn Future<Output = Option<()>>>> {
    boxed(async { None })
}

fn main() {
    let _ = fetch();
}
