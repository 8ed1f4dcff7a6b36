use retry_core::retry;

#[retry]
fn fetch(mut lines: impl Iterator<Item = u8>) -> Option<u8> {
    lines.next()
}

fn main() {
    let _ = fetch(0..1);
}
