use retry_core::retry;

#[retry(base_delay)]
pub fn fetch() -> Option<u8> {
    None
}

fn main() {}
