use retry_core::retry;
use std::fs::File;

pub struct Log<W>(W);

#[retry]
pub fn sync(log: &mut Log<File>) -> std::io::Result<()> {
    log.0.sync_all()
}

fn main() {}
