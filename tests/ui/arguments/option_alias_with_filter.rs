use retry_core::retry;

type Found = Option<()>;

#[retry(when = |_| true)]
fn fetch() -> Found {
    None
}

fn main() {
    let _ = fetch();
}
