use retry_core::retry;

#[retry]
async fn fetch() -> impl Future<Output = Option<()>> {
    async { None }
}

fn main() {
    let _ = fetch();
}
