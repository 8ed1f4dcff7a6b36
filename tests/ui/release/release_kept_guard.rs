use retry_core::retry;
use tokio::sync::{Mutex, MutexGuard};

#[retry(keep(guard))]
pub async fn again(guard: MutexGuard<'_, u8>, lock: &Mutex<u8>) -> Option<u8> {
    drop(guard);
    Some(*lock.lock().await)
}

fn main() {}
