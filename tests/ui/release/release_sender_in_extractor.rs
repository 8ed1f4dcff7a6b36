use retry_core::retry;
use axum::extract::State;
use std::{sync::mpsc::Sender, thread};

#[retry]
pub async fn submit(State(sender): State<Sender<u32>>) -> Option<()> {
    thread::spawn(move || sender.send(1)).join().ok()?.ok()
}

fn main() {}
