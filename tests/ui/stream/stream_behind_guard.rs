use retry_core::retry;
use std::{fs::File, io, sync::MutexGuard};

#[retry]
pub fn read(file: MutexGuard<'_, File>) -> io::Result<String> {
    io::read_to_string(&*file)
}

fn main() {}
