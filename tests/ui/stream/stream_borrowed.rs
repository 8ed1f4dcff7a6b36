use retry_core::retry;

#[retry]
fn fetch(source: &mut impl std::io::Read) -> std::io::Result<usize> {
    source.read(&mut [0])
}

fn main() {
    let _ = fetch(&mut std::io::empty());
}
