use retry_core::retrying;

async fn fetch() -> Option<u8> {
    None
}

pub async fn run() -> Option<u8> {
    retrying!(|| fetch()).await
}

fn main() {}
