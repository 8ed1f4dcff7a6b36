use retry_core::retry;

#[retry]
pub async fn flush(pending: &mut Vec<u32>, send: fn(Vec<u32>) -> Option<()>) -> Option<()> {
    send(pending.drain(..).collect())
}

fn main() {}
