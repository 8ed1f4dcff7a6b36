use retry_core::retry;
use std::sync::mpsc::Sender;

#[retry]
pub fn report(tx: Sender<u8>, wait: fn() -> u8) -> Option<u8> {
    tx.send(1).ok()?;
    drop(tx);
    Some(wait())
}

fn main() {}
