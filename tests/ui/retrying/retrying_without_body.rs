use retry_core::retrying;

pub fn fetch() -> Option<u8> {
    retrying!(max_retries = 1, ||)
}

fn main() {}
