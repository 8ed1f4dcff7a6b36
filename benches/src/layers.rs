//! A request through a tower layer, to a service that answers at once.

use crate::{
    inputs::Row,
    subjects::{Fault, Reply, Service as Subject, finish, is_transient},
};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Empty;
use retry_core::{Policy, Retry, http as rules};
use std::{
    cell::RefCell,
    future::{Ready, ready},
    hint::black_box,
    io,
    time::Duration,
};
use tower::{
    Layer, Service, ServiceExt,
    layer::util::{Identity, Stack},
    retry::RetryLayer,
    service_fn,
    util::MapResponseLayer,
};
use tower_resilience_retry::RetryLayer as Resilience;

/// For tower's own layer: three retries of what `is_retried` accepts.
#[derive(Clone)]
struct ThreeRetries<F> {
    retries: u32,
    is_retried: F,
}

impl<Q: Clone, R, E, F: Fn(&Q, &Result<R, E>) -> bool> tower::retry::Policy<Q, R, E>
    for ThreeRetries<F>
{
    type Future = tokio::time::Sleep;

    fn retry(&mut self, request: &mut Q, result: &mut Result<R, E>) -> Option<Self::Future> {
        self.retries += 1;
        let is_retried = self.retries <= 3 && (self.is_retried)(request, result);
        is_retried.then(|| tokio::time::sleep(Duration::from_millis(500 << self.retries)))
    }

    fn clone_request(&mut self, request: &Q) -> Option<Q> {
        Some(request.clone())
    }
}

fn retry_three_times<Q, T, F: Fn(&Q, &T) -> bool>(is_retried: F) -> RetryLayer<ThreeRetries<F>> {
    RetryLayer::new(ThreeRetries { retries: 0, is_retried })
}

fn send<S: Service<Q>, Q>(service: &mut S, request: Q) -> Reply {
    finish(async {
        let reply = service.ready().await.map_err(|_| Fault(0))?.call(request).await;
        reply.map(|reply| _ = black_box(reply)).map(|()| 0).map_err(|_| Fault(0))
    })
}

/// A row whose service is built once.
macro_rules! row {
    ($name:literal, $layer:expr, $answer:ident, $request:expr) => {{
        thread_local! {
            static SEND: RefCell<Box<dyn FnMut() -> Reply>> = {
                let mut service = $layer.layer(service_fn($answer));
                RefCell::new(Box::new(move || send(&mut service, $request)))
            };
        }
        ($name, |_| SEND.with_borrow_mut(|send| send()))
    }};
}

fn answer(failures: u64) -> Ready<Reply> {
    ready(Subject::failing(failures).call())
}

pub fn plain_rows() -> Vec<Row> {
    vec![
        row!("bare", Identity::new(), answer, 0),
        row!("`Retry`", Retry::new(Policy::new()).when(is_transient), answer, 0),
        row!(
            "tower",
            retry_three_times(|_: &u64, result: &Reply| result.as_ref().is_err_and(is_transient)),
            answer,
            0
        ),
        row!("tower-resilience", Resilience::builder().retry_on(is_transient).build(), answer, 0),
    ]
}

type Answer = io::Result<Response<()>>;

fn respond(request: Request<Empty<Bytes>>) -> Ready<Answer> {
    black_box(request);
    ready(Ok(Response::new(())))
}

fn get() -> Request<Empty<Bytes>> {
    let request = Request::get("http://localhost/v1/users/12345?fields=name,email");
    request
        .header("accept", "*/*")
        .header("authorization", "key")
        .body(Empty::new())
        .expect("a request")
}

fn is_retried(request: &Request<Empty<Bytes>>, answer: &Answer) -> bool {
    answer.as_ref().map_or(true, is_rejected) && request.method().is_idempotent()
}

fn is_rejected(response: &Response<()>) -> bool {
    rules::is_transient(response.status())
}

fn counted(mut response: Response<()>) -> Response<()> {
    response.extensions_mut().insert(rules::Attempts(1));
    response
}

pub fn http_rows() -> Vec<Row> {
    vec![
        row!("bare", Identity::new(), respond, get()),
        row!("`http::Layer`", rules::Layer::new(Retry::http(Policy::new())), respond, get()),
        row!("tower", retry_three_times(is_retried), respond, get()),
        row!(
            "tower-resilience",
            Resilience::builder().retry_on_response(is_rejected).build(),
            respond,
            get()
        ),
        row!(
            "tower, and adding `Attempts`",
            Stack::new(retry_three_times(is_retried), MapResponseLayer::new(counted)),
            respond,
            get()
        ),
    ]
}
