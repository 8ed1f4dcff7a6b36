use retry_core::retry;

pub struct Parser<I>(pub I);

#[retry]
pub fn fetch<I: Iterator<Item = u8> + Clone>(parser: &mut Parser<I>) -> Option<u8> {
    parser.0.next()
}

fn main() {}
