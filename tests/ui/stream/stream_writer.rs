use retry_core::retry;

#[retry]
pub fn fetch(sink: &mut impl std::io::Write) -> std::io::Result<()> {
    sink.write_all(b"hello world")
}

fn main() {}
