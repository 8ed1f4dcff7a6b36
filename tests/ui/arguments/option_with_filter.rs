use retry_core::retry;

#[retry(when = |_| true)]
fn fetch() -> Option<()> {
    None
}

fn main() {
    let _ = fetch();
}
