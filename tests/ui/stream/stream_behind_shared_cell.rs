use retry_core::retry;
use std::{cell::RefCell, rc::Rc, vec::IntoIter};

#[retry(clone(jobs))]
pub fn next(jobs: Rc<RefCell<IntoIter<u8>>>) -> Option<u8> {
    jobs.borrow_mut().next()
}

fn main() {}
