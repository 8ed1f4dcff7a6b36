use retry_core::retry;
use std::{
    fs::File,
    io::{self, Read},
};

pub enum Source {
    File(File),
    Empty,
}

#[retry]
pub fn read(source: &mut Source) -> io::Result<usize> {
    match source {
        Source::File(file) => file.read_to_end(&mut Vec::new()),
        Source::Empty => Ok(0),
    }
}

fn main() {}
