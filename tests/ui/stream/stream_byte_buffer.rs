use retry_core::retry;

#[retry]
pub fn fetch(sink: &mut Vec<u8>) -> Option<()> {
    Some(sink.push(1))
}

fn main() {}
