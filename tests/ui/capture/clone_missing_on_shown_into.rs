use retry_core::retry;
use std::fmt::Debug;

#[retry]
pub fn greet(name: impl Into<String> + Debug) -> Option<String> {
    Some(format!("{name:?}") + &name.into())
}

fn main() {}
