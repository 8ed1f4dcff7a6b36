use retry_core::retry;
use bytes::{Buf, Bytes};

#[retry]
pub fn read(input: &mut Bytes) -> Option<u8> {
    input.try_get_u8().ok()
}

fn main() {}
