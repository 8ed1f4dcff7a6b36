use retry_core::retry;

#[retry]
pub async fn fetch(sink: &mut (impl smol::io::AsyncWrite + Unpin)) -> Option<usize> {
    Some(size_of_val(sink))
}

fn main() {}
