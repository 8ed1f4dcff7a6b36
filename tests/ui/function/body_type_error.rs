use retry_core::retry;

#[retry]
async fn fetch() -> Result<(), String> {
    let count: u32 = "three";
    Err(count.to_string())
}

fn main() {
    let _ = fetch();
}
