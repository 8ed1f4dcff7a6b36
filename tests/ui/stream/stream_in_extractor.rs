use retry_core::retry;
use axum::extract::State;
use std::sync::{Arc, Mutex, mpsc::Receiver};

#[retry]
pub async fn next_job(State(queue): State<Arc<Mutex<Receiver<u32>>>>) -> Option<u32> {
    queue.lock().ok()?.recv().ok()
}

fn main() {}
