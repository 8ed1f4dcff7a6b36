use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn unwrap(shared: Option<Arc<u32>>) -> Option<u32> {
    match shared {
        Some(value) => Arc::into_inner(value),
        None => None,
    }
}

fn main() {}
