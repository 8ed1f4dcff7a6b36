use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn unwrap(shared: Arc<u8>) -> Option<u8> {
    Arc::into_inner(shared)
}

fn main() {}
