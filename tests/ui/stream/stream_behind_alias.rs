use retry_core::retry;
use std::sync::{Arc, Mutex, mpsc::Receiver};

type Queue = Arc<Mutex<Receiver<u32>>>;

#[retry]
pub fn next_job(queue: Queue) -> Option<u32> {
    queue.lock().ok()?.recv().ok()
}

fn main() {}
