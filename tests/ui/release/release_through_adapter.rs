use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn unwrap(shared: Option<Arc<u8>>) -> Option<u8> {
    shared.and_then(Arc::into_inner)
}

fn main() {}
