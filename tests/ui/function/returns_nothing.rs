use retry_core::retry;

#[retry]
fn fetch() {
    println!();
}

fn main() {
    let _ = fetch();
}
