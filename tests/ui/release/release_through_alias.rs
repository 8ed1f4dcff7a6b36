use retry_core::retry;
use std::rc::Rc;

#[retry]
pub fn unwrap(shared: Rc<u8>) -> Option<u8> {
    let mine = shared;
    let step = 1;
    Some(Rc::try_unwrap(mine).ok()? + step)
}

fn main() {}
