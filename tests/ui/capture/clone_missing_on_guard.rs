use retry_core::retry;
use std::sync::MutexGuard;

#[retry]
pub fn bump(mut guard: MutexGuard<'_, u8>) -> Option<()> {
    *guard += 1;
    Some(())
}

fn main() {}
