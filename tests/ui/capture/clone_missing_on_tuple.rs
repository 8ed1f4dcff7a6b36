use retry_core::retry;

pub struct Token(pub u8);

#[retry]
pub fn fetch(pair: (Token, u8)) -> Option<u8> {
    let (token, extra) = pair;
    Some(token.0 + extra)
}

fn main() {}
