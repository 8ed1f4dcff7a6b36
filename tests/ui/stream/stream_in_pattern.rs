use retry_core::retry;
use std::sync::mpsc::Receiver;

#[retry]
pub fn next(&mut (ref mut jobs, step): &mut (Receiver<u8>, u8)) -> Option<u8> {
    Some(jobs.recv().ok()? + step)
}

fn main() {}
