use retry_core::retry;

#[retry(or_else = |_, _| None)]
pub fn fetch() -> Option<u8> {
    None
}

fn main() {}
