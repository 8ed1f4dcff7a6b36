use retry_core::retry;
use std::sync::mpsc::{Receiver, Sender};

#[derive(Clone)]
pub struct Job {
    pub done: Sender<()>,
}

#[retry(keep(results))]
pub fn finish(job: Job, results: &Receiver<()>) -> Option<usize> {
    let Job { done } = job;
    drop(done);
    Some(results.iter().count())
}

fn main() {}
