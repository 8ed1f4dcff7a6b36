use retry_core::retry;

#[retry]
pub async fn fetch(mut items: impl smol::stream::StreamExt<Item = u8> + Unpin) -> Option<u8> {
    items.next().await
}

fn main() {}
