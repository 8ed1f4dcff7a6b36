use retry_core::retry;
use std::sync::mpsc::Sender;

#[derive(Clone)]
pub struct Job {
    count: u32,
    pub done: Sender<()>,
}

#[retry]
pub fn run(mut job: Job) -> impl Future<Output = Option<u32>> {
    async move {
        job.count += 1;
        Some(job.count)
    }
}

fn main() {}
