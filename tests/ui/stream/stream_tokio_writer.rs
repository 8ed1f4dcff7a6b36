use retry_core::retry;

#[retry]
pub async fn fetch(sink: &mut (impl tokio::io::AsyncWriteExt + Unpin)) -> Option<usize> {
    Some(size_of_val(sink))
}

fn main() {}
