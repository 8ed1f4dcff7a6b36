use retry_core::retry;
use std::fs::File;

#[retry]
pub fn count(rows: &mut csv::Reader<File>) -> Option<usize> {
    Some(rows.records().count())
}

fn main() {}
