use retry_core::retry;

#[retry]
pub async fn fetch(work: impl Future<Output = Option<u8>>) -> Option<u8> {
    work.await
}

fn main() {}
