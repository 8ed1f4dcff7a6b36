use retry_core::retry;

#[retry]
pub fn fetch(mut file: std::fs::File) -> std::io::Result<u64> {
    std::io::copy(&mut file, &mut std::io::sink())
}

fn main() {}
