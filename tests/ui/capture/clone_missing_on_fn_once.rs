use retry_core::retry;

#[retry]
pub fn fetch(op: impl FnOnce() -> Option<u8>) -> Option<u8> {
    op()
}

fn main() {}
