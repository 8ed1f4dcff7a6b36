use retry_core::retrying;

fn main() {
    let _ = retrying!(max_retrys = 1, || Some(1));
}
