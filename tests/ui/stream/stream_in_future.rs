use retry_core::retry;

#[retry]
fn fetch(items: &mut impl Iterator<Item = u8>) -> impl Future<Output = Option<u8>> {
    items.next();
    async move { items.next() }
}

fn main() {
    let _ = fetch(&mut (0..9));
}
