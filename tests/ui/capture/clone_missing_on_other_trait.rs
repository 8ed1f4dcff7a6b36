use retry_core::retry;

pub trait Store {}

impl<S: Store> Store for &S {}

fn write(_: impl Store) -> Option<()> {
    None
}

#[retry]
pub fn save(store: impl Store) -> Option<()> {
    write(store)
}

fn main() {}
