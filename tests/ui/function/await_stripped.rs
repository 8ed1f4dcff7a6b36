use retry_core::retry;

#[retry]
#[maybe_async::maybe_async]
pub async fn fetch() -> Option<u8> {
    None
}

fn main() {}
