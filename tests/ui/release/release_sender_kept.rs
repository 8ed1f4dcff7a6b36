use retry_core::retry;
use std::sync::mpsc::SyncSender;

#[retry(keep(tx))]
pub fn report(tx: SyncSender<u8>) -> Option<()> {
    std::hint::black_box(tx);
    Some(())
}

fn main() {}
