use retry_core::retry;

pub trait Key<T> {
    fn key(self) -> T;
}

#[retry]
pub fn fetch<T>(key: impl Key<T>) -> Option<T> {
    Some(Key::key(key))
}

fn main() {}
