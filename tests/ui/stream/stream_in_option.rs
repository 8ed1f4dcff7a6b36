use retry_core::retry;

#[retry]
pub fn fetch(file: Option<&mut std::fs::File>) -> std::io::Result<u64> {
    std::io::copy(file.unwrap(), &mut std::io::sink())
}

fn main() {}
