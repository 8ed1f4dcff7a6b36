//! What the manual advises for a forked child. It is the only test here, so that no other thread
//! holds a lock at the fork.

#![cfg(unix)]

use fork::{Fork, fork};
use retry_core::retry;
use std::{
    io::{Read, Write},
    os::unix::net::UnixStream,
    time::Duration,
};

#[retry(base_delay_ms = 1, attempt = attempt)]
async fn last_attempt() -> Option<u8> {
    attempt.is_last().then_some(attempt.number() as u8)
}

#[test]
fn a_child_waits_in_a_new_tokio_runtime_after_its_parent_has_used_the_portable_timer() {
    assert_eq!(futures_lite::future::block_on(last_attempt()), Some(4));
    let (mut reader, mut writer) = UnixStream::pair().unwrap();
    if let Fork::Child = fork().unwrap() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let waiting = async { tokio::time::timeout(Duration::from_secs(60), last_attempt()).await };
        _ = writer.write_all(runtime.block_on(waiting).unwrap_or_default().as_slice());
        std::process::exit(0);
    }
    drop(writer);
    let mut childs = Vec::new();
    reader.read_to_end(&mut childs).unwrap();
    assert_eq!(childs, [4]);
}
