use retry_core::retry;
use std::fs::File;

#[retry(clone(file))]
pub async fn sync(file: Option<&mut File>) -> Option<()> {
    file?.sync_all().ok()
}

fn main() {}
