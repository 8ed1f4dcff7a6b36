use retry_core::retry;

#[retry(base_delay_ms 5)]
pub fn fetch() -> Option<u8> {
    None
}

fn main() {}
