use retry_core::retry;
use std::{fs::File, io::Read};

pub struct Part {
    file: File,
}

#[retry]
pub fn read(part: &mut Option<Part>) -> Option<usize> {
    let part = part.as_mut()?;
    part.file.read_to_end(&mut Vec::new()).ok()
}

fn main() {}
