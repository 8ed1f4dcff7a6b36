use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn finish(running: Option<Arc<()>>) -> Option<()> {
    drop(running.unwrap());
    Some(())
}

fn main() {}
