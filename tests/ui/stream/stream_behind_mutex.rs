use retry_core::retry;
use std::{fs::File, io, sync::Mutex};

#[retry]
pub fn read(file: &Mutex<File>) -> io::Result<String> {
    io::read_to_string(&mut *file.lock().unwrap())
}

fn main() {}
