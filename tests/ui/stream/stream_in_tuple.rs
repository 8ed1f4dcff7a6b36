use retry_core::retry;

#[retry]
fn fetch(input: (u8, &mut dyn std::io::BufRead)) -> std::io::Result<usize> {
    input.1.skip_until(input.0)
}

fn main() {
    let _ = fetch((0, &mut std::io::empty()));
}
