//! One attempt with reqwest's async client.

#[cfg(feature = "reqwest-blocking")]
pub mod blocking;
pub(super) mod body;
mod errors;
#[cfg(feature = "reqwest-middleware")]
mod middleware;
mod redirect_detector;

#[cfg(feature = "reqwest-middleware")]
pub use middleware::Middleware;

use super::{Error, request_info::RequestInfo, rules::is_error};
use crate::time::timeout::Timeout;
use body::{head, wrap_with_error_context};
use core::{mem::take, time::Duration};
use redirect_detector::{RedirectDetector, declare_large_length};
use reqwest::{Body, Client, Request, RequestBuilder, Response};
use std::vec::Vec;

/// How much of an error's body is kept, and how long it may take.
const BODY_LIMIT: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(1);

/// Makes one attempt at a request, and reads the whole response. Needs the `reqwest` feature.
///
/// Within an attempt reqwest follows redirects, and by default sends the request up to twice more if
/// an HTTP/2 server rejects it unprocessed. `ClientBuilder::retry` can turn that off.
///
/// ```
/// use retry_core::{Retry, http, retry};
///
/// struct Api {
///     client: reqwest::Client,
///     /// Made with `Retry::http(policy)`.
///     retry: Retry<http::Error>,
/// }
///
/// impl Api {
///     #[retry(with = self.retry)]
///     async fn page(&self, url: &str) -> Result<String, http::Error> {
///         Ok(http::send(self.client.get(url)).await?.text().await?)
///     }
/// }
/// ```
///
/// The response holds its body in memory, so a response that is cut short fails here.
///
/// # Errors
///
/// The request fails, the status is 400 or more, or the body does not arrive whole.
pub async fn send(request: RequestBuilder) -> Result<Response, Error> {
    let (client, request) = request.build_split();
    let (mut response, request_info) = start(&client, request?).await?;
    let head = head!(response);
    let body =
        response.bytes().await.map_err(|error| Error::from(error).with_request(request_info))?;
    Ok(head.map(|()| body).into())
}

/// Like [`send`], but leaves the body of a success unread, for streams and large downloads. Needs
/// the `reqwest` feature.
///
/// If reading that body fails, the [`Error`] that `?` makes of it is classified as in `send`.
///
/// # Errors
///
/// The request fails, or the status is 400 or more.
pub async fn open(request: RequestBuilder) -> Result<Response, Error> {
    let (client, request) = request.build_split();
    let (mut response, request_info) = start(&client, request?).await?;
    let (head, url) = (head!(response), response.url().clone());
    Ok(head.map(|()| wrap_with_error_context(Body::from(response), request_info, url)).into())
}

pub(super) async fn start(
    client: &Client,
    mut request: Request,
) -> Result<(Response, RequestInfo), Error> {
    declare_large_length(&mut request);
    let detector = RedirectDetector::start(&mut request);
    let (mut response, request_info) = match detector.await_response(client.execute(request)).await
    {
        (Ok(response), request_info) if !is_error(response.status()) => {
            return Ok((response, request_info));
        }
        (Ok(response), request_info) => (response, request_info),
        (Err(error), request_info) => return Err(Error::from_transport(error, request_info)),
    };
    // The status is the error, whatever becomes of the body.
    let mut body = Vec::new();
    let read = async {
        while body.len() < BODY_LIMIT {
            let Ok(Some(chunk)) = response.chunk().await else { break };
            body.extend(chunk.iter().take(BODY_LIMIT - body.len()));
        }
    };
    Timeout::new(Some(BODY_TIMEOUT), read).await;
    let headers = take(response.headers_mut());
    Err(Error::from_response(response.status(), headers, body)
        .with_request(request_info)
        .with_url(response.url()))
}
