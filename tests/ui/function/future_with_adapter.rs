use futures_util::FutureExt as _;
use retry_core::retry;

#[retry]
pub fn fetch() -> impl Future<Output = Option<u8>> {
    async move { Some(1) }.fuse()
}

fn main() {}
