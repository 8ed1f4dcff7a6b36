use retry_core::retry;

#[retry]
pub fn fetch(sink: &mut String) -> Option<()> {
    Some(sink.push('a'))
}

fn main() {}
