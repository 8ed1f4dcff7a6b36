use retry_core::retry;
use std::{fs::File, io::{BufReader, Lines}};

#[retry]
pub fn count(lines: &mut Lines<BufReader<File>>) -> Option<usize> {
    Some(lines.count())
}

fn main() {}
