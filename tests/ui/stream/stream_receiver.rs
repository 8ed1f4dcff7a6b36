use retry_core::retry;
use tokio::sync::mpsc::Receiver;

#[retry]
pub async fn next(jobs: &mut Receiver<u8>) -> Option<u8> {
    jobs.recv().await
}

fn main() {}
