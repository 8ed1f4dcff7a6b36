use retry_core::retry;

#[retry]
pub fn fetch(items: impl ExactSizeIterator<Item = u8>) -> Option<u8> {
    items.max()
}

fn main() {}
