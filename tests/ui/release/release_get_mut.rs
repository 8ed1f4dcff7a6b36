use retry_core::retry;
use std::sync::Arc;

#[retry]
pub async fn bump(mut shared: Arc<u8>) -> Option<()> {
    *Arc::get_mut(&mut shared)? += 1;
    Some(())
}

fn main() {}
