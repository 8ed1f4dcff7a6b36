use retry_core::retry;

type BoxFuture = std::pin::Pin<Box<dyn Future<Output = Option<()>>>>;

#[retry]
fn fetch() -> BoxFuture {
    Box::into_pin(Box::new(async { None }))
}

fn main() {
    let _ = fetch();
}
