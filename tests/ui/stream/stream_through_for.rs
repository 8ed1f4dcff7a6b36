use retry_core::retry;
use std::{
    fs::File,
    io::{self, Read},
};

pub struct Part {
    file: File,
}

#[retry]
pub fn read(parts: &mut Vec<Part>, bytes: &mut [u8]) -> io::Result<()> {
    for part in parts.iter_mut() {
        part.file.read_exact(bytes)?;
    }
    Ok(())
}

fn main() {}
