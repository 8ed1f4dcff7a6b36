use retry_core::retrying;

fn main() {
    let _ = retrying!(max_retries = 1);
}
