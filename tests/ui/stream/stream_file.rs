use retry_core::retry;

#[retry]
pub fn fetch(file: &mut std::fs::File) -> std::io::Result<u64> {
    std::io::copy(file, &mut std::io::sink())
}

fn main() {}
