use retry_core::retry;
use std::{
    fs::File,
    io::{self, Read},
};

pub struct Source {
    input: Option<File>,
}

impl Source {
    #[retry]
    pub fn read(&mut self) -> io::Result<usize> {
        let Some(file) = &mut self.input else { return Ok(0) };
        file.read_to_end(&mut Vec::new())
    }
}

fn main() {}
