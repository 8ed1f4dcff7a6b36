use retry_core::retry;

#[retry]
pub async fn fetch(mut source: impl tokio::io::AsyncReadExt + Unpin) -> std::io::Result<u8> {
    source.read_u8().await
}

fn main() {}
