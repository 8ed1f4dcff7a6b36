use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn sum(results: Vec<Arc<u32>>) -> Option<u32> {
    let mut total = 0;
    for result in results {
        total += Arc::into_inner(result)?;
    }
    Some(total)
}

fn main() {}
