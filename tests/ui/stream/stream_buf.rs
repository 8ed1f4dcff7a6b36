use retry_core::retry;

#[retry]
pub fn read(buffer: &mut impl bytes::Buf) -> Option<u8> {
    Some(buffer.get_u8())
}

fn main() {}
