use retry_core::retrying;

fn main() {
    let _ = retrying!(|attempt| Some(attempt));
}
