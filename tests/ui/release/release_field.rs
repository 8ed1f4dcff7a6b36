use retry_core::retry;
use std::sync::Arc;

pub struct Job {
    running: Arc<()>,
}

#[retry]
pub fn finish(job: Job) -> Option<()> {
    drop(job.running);
    Some(())
}

fn main() {}
