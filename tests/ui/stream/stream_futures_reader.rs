use retry_core::retry;

#[retry]
pub async fn fetch(source: &mut (impl smol::io::AsyncRead + Unpin)) -> Option<usize> {
    Some(size_of_val(source))
}

fn main() {}
