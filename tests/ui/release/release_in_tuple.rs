use retry_core::retry;
use std::sync::Arc;

#[retry]
pub fn finish(name: String, running: Arc<()>) -> Option<()> {
    drop((name, running));
    Some(())
}

fn main() {}
