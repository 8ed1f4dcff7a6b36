use retry_core::retry;
use futures_util::{Stream, stream};

#[retry]
pub fn events(live: bool) -> impl Stream<Item = Result<u8, ()>> {
    stream::iter(live.then_some(Ok(1)))
}

fn main() {}
