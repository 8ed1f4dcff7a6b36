//! One item of a stream that is already open.

use crate::{
    inputs::{Inputs, Row},
    subjects::{Reply, Service, finish},
};
use futures_util::{Stream, StreamExt, stream};
use retry_core::{CircuitBreaker, Policy, Retry, RetryBudget};
use std::{cell::RefCell, future::ready, pin::Pin, time::Duration};

type Items = RefCell<Pin<Box<dyn Stream<Item = Reply>>>>;

fn items() -> impl Stream<Item = Reply> {
    let service = Service::failing(0);
    stream::repeat_with(move || service.call())
}

fn reconnecting() -> impl Stream<Item = Reply> {
    let long = Duration::from_secs(60);
    Retry::new(Policy::new().max_elapsed(long))
        .breaker(CircuitBreaker::failure_rate(0.5, 20, long, long))
        .budget(RetryBudget::new(10, 0.1))
        .stream(0, |_| ready(Ok(items())), |position, item| *position = *item)
}

thread_local! {
    static INNER: Items = RefCell::new(Box::pin(items()));
    static OURS: Items = RefCell::new(Box::pin(reconnecting()));
}

fn next(items: &Items) -> Reply {
    let mut items = items.borrow_mut();
    finish(async { items.next().await.expect("an item") })
}

pub fn rows() -> Vec<Row> {
    vec![("bare", |_: &Inputs| INNER.with(next)), ("`Retry::stream`", |_| OURS.with(next))]
}
