use retry_core::retry;

pub struct Token(pub u8);

#[retry]
pub fn fetch(token: Option<Token>) -> Option<u8> {
    token.map(|token| token.0)
}

fn main() {}
