use retry_core::retry;
use std::{fmt::Debug, mem};

#[retry]
pub async fn leak(value: impl Debug) -> Option<()> {
    mem::forget(value);
    Some(())
}

fn main() {}
