use retry_core::retrying;

fn main() {
    let _ = retrying!(timeout_ms = 5, || std::fs::read("a"));
}
