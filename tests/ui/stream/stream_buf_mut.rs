use retry_core::retry;

#[retry]
pub async fn write<B: bytes::BufMut>(buffer: &mut B) -> Option<()> {
    buffer.put_u8(1);
    None
}

fn main() {}
