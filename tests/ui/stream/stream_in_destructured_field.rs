use retry_core::retry;
use std::{
    fs::File,
    io::{self, Read},
};

pub struct Source {
    input: File,
}

impl Source {
    #[retry]
    pub fn read(&mut self) -> io::Result<usize> {
        let Self { input } = self;
        input.read_to_end(&mut Vec::new())
    }
}

fn main() {}
