use retry_core::retry;

#[retry]
pub fn fetch(rest: &mut &[u8]) -> std::io::Result<String> {
    std::io::read_to_string(rest)
}

fn main() {}
