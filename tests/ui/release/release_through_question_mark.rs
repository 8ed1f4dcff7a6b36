use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn unwrap(shared: Option<Arc<u32>>) -> Option<u32> {
    let value = shared?;
    Arc::into_inner(value)
}

fn main() {}
