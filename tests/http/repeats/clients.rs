//! One request, through each interface.

use axum::body::Bytes;
use http_body_util::Full;
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use reqwest::{Method, Request, Response, header::HeaderMap};
use reqwest_middleware::{ClientBuilder, Next};
use retry_core::{Retry, http, retrying};
use std::pin::Pin;
use tokio::runtime::Runtime;
use tower::{ServiceBuilder, ServiceExt};
use tower_http::follow_redirect::{FollowRedirectLayer, policy};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Via {
    Send,
    Open,
    BlockingSend,
    BlockingOpen,
    Middleware,
    /// Above a middleware that keeps a copy of the request.
    AboveCopy,
    /// On hyper-util's client, inside a layer that follows redirects.
    Layer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body {
    None,
    Bytes,
    Stream,
}

pub struct Clients {
    runtime: Runtime,
    plain: reqwest::Client,
    blocking: reqwest::blocking::Client,
    hyper: Client<HttpConnector, Full<Bytes>>,
}

type Reply<'a> = Pin<Box<dyn Future<Output = reqwest_middleware::Result<Response>> + Send + 'a>>;

fn keep_a_copy<'a>(
    request: Request,
    extensions: &'a mut ::http::Extensions,
    next: Next<'a>,
) -> Reply<'a> {
    Box::pin(async move {
        let _copy = request.try_clone();
        next.run(request, extensions).await
    })
}

fn stream() -> reqwest::Body {
    reqwest::Body::wrap_stream(futures_util::stream::iter([std::io::Result::Ok("body")]))
}

impl Clients {
    pub fn new() -> Self {
        Self {
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            plain: reqwest::Client::builder().no_proxy().build().unwrap(),
            hyper: Client::builder(TokioExecutor::new()).build_http(),
            blocking: reqwest::blocking::Client::builder().no_proxy().build().unwrap(),
        }
    }

    pub fn call(
        &self,
        via: Via,
        retry: Retry<http::Error>,
        (method, url, headers, body): (&Method, &str, HeaderMap, Body),
    ) {
        let request = || {
            let request = self.plain.request(method.clone(), url).headers(headers.clone());
            match body {
                Body::None => request,
                Body::Bytes => request.body("body"),
                Body::Stream => request.body(stream()),
            }
        };
        let blocking = || {
            let request = self.blocking.request(method.clone(), url).headers(headers.clone());
            match body {
                Body::None => request,
                Body::Bytes => request.body("body"),
                Body::Stream => request.body(reqwest::blocking::Body::new(&b"body"[..])),
            }
        };
        let middleware =
            ClientBuilder::new(self.plain.clone()).with(http::Middleware::new(retry.clone()));
        let through = |client: ClientBuilder| async {
            client.build().execute(request().build().unwrap()).await
        };
        match via {
            Via::Layer => {
                let body = Full::from(if body == Body::None { "" } else { "body" });
                let mut request =
                    ::http::Request::builder().method(method).uri(url).body(body).unwrap();
                *request.headers_mut() = headers.clone();
                let service = ServiceBuilder::new()
                    .layer(FollowRedirectLayer::with_policy(policy::clone_body_fn(
                        |body: &Full<_>| Some(body.clone()),
                    )))
                    .layer(http::Layer::new(retry))
                    .service(self.hyper.clone());
                _ = self.runtime.block_on(service.oneshot(request));
            }
            Via::Send => {
                _ = self
                    .runtime
                    .block_on(retrying!(with = retry, async || http::send(request()).await))
            }
            Via::Open => {
                _ = self
                    .runtime
                    .block_on(retrying!(with = retry, async || http::open(request()).await))
            }
            Via::BlockingSend => _ = retry.run(|| http::blocking::send(blocking())),
            Via::BlockingOpen => _ = retry.run(|| http::blocking::open(blocking())),
            Via::Middleware => _ = self.runtime.block_on(through(middleware)),
            Via::AboveCopy => _ = self.runtime.block_on(through(middleware.with(keep_a_copy))),
        }
    }
}
