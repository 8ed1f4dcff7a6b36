use retry_core::retry;

#[retry]
pub fn fetch(items: impl IntoIterator<Item = u8>) -> Option<u8> {
    items.into_iter().max()
}

fn main() {}
