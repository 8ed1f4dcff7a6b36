use retry_core::retry;

pub struct Parser<I>(pub I);

#[retry]
pub fn fetch(parser: &mut Parser<impl Iterator<Item = u8> + Clone>) -> Option<u8> {
    parser.0.next()
}

fn main() {}
