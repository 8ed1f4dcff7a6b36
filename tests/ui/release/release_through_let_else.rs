use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn unwrap(shared: Option<Arc<u32>>) -> Option<u32> {
    let Some(value) = shared else { return None };
    Arc::into_inner(value)
}

fn main() {}
