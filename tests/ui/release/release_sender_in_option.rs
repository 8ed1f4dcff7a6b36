use retry_core::retry;
use std::sync::mpsc::Sender;

#[retry]
pub fn report(mut tx: Option<Sender<u8>>) -> Option<()> {
    tx.take()?.send(1).ok()
}

fn main() {}
