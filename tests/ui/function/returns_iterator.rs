use retry_core::retry;

#[retry]
pub async fn pages() -> impl Iterator<Item = Result<u8, ()>> {
    [Ok(1)].into_iter()
}

fn main() {}
