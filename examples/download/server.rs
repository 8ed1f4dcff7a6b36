//! A file server that drops every connection after a megabyte.

#[path = "../support/flaky_server.rs"]
mod flaky_server;

use axum::{
    Router,
    body::{Body, Bytes},
    http::{HeaderMap, Response},
};
use flaky_server::{FlakyServer, cut_short};

const LENGTH: usize = 6_000_000;
const CUT: usize = 1_000_000;

pub fn file() -> Vec<u8> {
    (0..LENGTH).map(|index| (index % 251) as u8).collect()
}

pub fn start(has_etag: bool) -> FlakyServer {
    let file = Bytes::from(file());
    FlakyServer::serving(Router::new().fallback(async move |headers: HeaderMap| {
        let requested =
            headers.get("range").and_then(|value| value.to_str().ok()?.strip_prefix("bytes="));
        let first: Option<usize> =
            requested.and_then(|range| range.strip_suffix('-')?.parse().ok());
        let rest = file.slice(first.unwrap_or(0)..);
        let mut response = Response::builder().header("content-length", rest.len());
        if has_etag {
            response = response.header("etag", "\"v1\"");
        }
        if let Some(first) = first {
            let range = format!("bytes {first}-{}/{LENGTH}", LENGTH - 1);
            response = response.status(206).header("content-range", range);
        }
        let body = if rest.len() > CUT { cut_short(rest.slice(..CUT)) } else { Body::from(rest) };
        response.body(body).expect("valid headers")
    }))
}
