use retry_core::retry;

pub struct Parser<R>(R);

#[retry]
pub fn fetch(parser: &mut Parser<impl std::io::Read>) -> std::io::Result<u64> {
    std::io::copy(&mut parser.0, &mut std::io::sink())
}

fn main() {}
