use retry_core::retrying;

fn main() {
    let _ = retrying!(|| 1u8);
}
