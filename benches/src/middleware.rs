//! A request through reqwest-middleware, over a transport that answers at once.

use crate::{
    inputs::Row,
    subjects::{Fault, Reply, finish},
};
use reqwest::{Method, Request, Response, Url, header::HeaderValue};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware, Next, Result};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};
use retry_core::{Policy, Retry, http::Attempts};

struct Stub;

#[async_trait::async_trait]
impl Middleware for Stub {
    async fn handle(&self, _: Request, _: &mut http::Extensions, _: Next<'_>) -> Result<Response> {
        Ok(http::Response::new("").into())
    }
}

/// The least that any retrying middleware does: it keeps a copy, in case the request fails.
struct Copying {
    adds_attempts: bool,
}

#[async_trait::async_trait]
impl Middleware for Copying {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut http::Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let copy = request.try_clone();
        std::hint::black_box(&copy);
        let mut response = next.run(request, extensions).await?;
        if self.adds_attempts {
            response.extensions_mut().insert(Attempts(1));
        }
        Ok(response)
    }
}

thread_local! {
    static CLIENTS: Clients = Clients::new();
}

struct Clients {
    url: Url,
    bare: ClientWithMiddleware,
    copying: ClientWithMiddleware,
    counting: ClientWithMiddleware,
    ours: ClientWithMiddleware,
    peer: ClientWithMiddleware,
}

impl Clients {
    fn new() -> Self {
        let start = || ClientBuilder::new(reqwest::Client::new());
        let ours = retry_core::http::Middleware::new(Retry::http(Policy::new()));
        let policy = ExponentialBackoff::builder().build_with_max_retries(3);
        Self {
            url: "http://localhost/v1/users/12345?fields=name,email".parse().expect("a URL"),
            bare: start().with(Stub).build(),
            copying: start().with(Copying { adds_attempts: false }).with(Stub).build(),
            counting: start().with(Copying { adds_attempts: true }).with(Stub).build(),
            ours: start().with(ours).with(Stub).build(),
            peer: start()
                .with(RetryTransientMiddleware::new_with_policy(policy))
                .with(Stub)
                .build(),
        }
    }
}

fn send<const IS_POST: bool>(client: &ClientWithMiddleware, url: &Url) -> Reply {
    let method = if IS_POST { Method::POST } else { Method::GET };
    let mut request = Request::new(method, url.clone());
    if IS_POST {
        for name in ["accept", "authorization", "content-type"] {
            request.headers_mut().insert(name, HeaderValue::from_static("value"));
        }
        *request.body_mut() = Some(r#"{"name": "a"}"#.into());
    }
    finish(async { client.execute(request).await.map(|_| 0).map_err(|_| Fault(0)) })
}

pub fn rows<const IS_POST: bool>() -> Vec<Row> {
    vec![
        ("bare", |_| CLIENTS.with(|clients| send::<IS_POST>(&clients.bare, &clients.url))),
        ("`http::Middleware`", |_| {
            CLIENTS.with(|clients| send::<IS_POST>(&clients.ours, &clients.url))
        }),
        ("reqwest-retry", |_| CLIENTS.with(|clients| send::<IS_POST>(&clients.peer, &clients.url))),
        ("only copying the request", |_| {
            CLIENTS.with(|clients| send::<IS_POST>(&clients.copying, &clients.url))
        }),
        ("only copying, and adding `Attempts`", |_| {
            CLIENTS.with(|clients| send::<IS_POST>(&clients.counting, &clients.url))
        }),
    ]
}
