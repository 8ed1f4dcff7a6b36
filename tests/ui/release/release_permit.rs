use retry_core::retry;
use tokio::sync::OwnedSemaphorePermit;

#[retry]
pub fn finish(permit: OwnedSemaphorePermit, done: fn(OwnedSemaphorePermit)) -> Option<()> {
    done(permit);
    Some(())
}

fn main() {}
