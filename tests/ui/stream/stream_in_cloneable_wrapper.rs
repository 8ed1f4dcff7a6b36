use retry_core::retry;

#[derive(Clone)]
pub struct Parser<R>(pub R);

#[retry]
pub fn fetch(parser: Parser<impl std::io::Read + Clone>) -> std::io::Result<String> {
    std::io::read_to_string(parser.0)
}

fn main() {}
