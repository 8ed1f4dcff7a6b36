use retry_core::retry;
use std::sync::mpsc::Sender;

#[retry]
pub async fn report(tx: Sender<u8>) -> Option<()> {
    std::thread::spawn(move || tx.send(1));
    Some(())
}

fn main() {}
