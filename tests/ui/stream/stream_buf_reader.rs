use retry_core::retry;

#[retry]
pub fn fetch(mut reader: std::io::BufReader<std::fs::File>) -> std::io::Result<u64> {
    std::io::copy(&mut reader, &mut std::io::sink())
}

fn main() {}
