use retry_core::retry;

pub trait Key {
    fn key(self) -> u8;
}

#[retry]
pub fn fetch(key: impl Key) -> Option<u8> {
    Some(Key::key(key))
}

fn main() {}
