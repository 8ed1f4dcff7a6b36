//! The properties of a request that decide whether its error is retryable.

use super::retry_after::get_header_text;
use http::{HeaderMap, HeaderName, Method};

static IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

#[derive(Clone, Debug)]
pub(super) struct RequestInfo {
    pub(super) method: Method,
    pub(super) has_key: bool,
    /// It is certain that no redirect but a 307 or 308 came before the failure. Any other would
    /// mean that a server has taken the request, whatever the next one then says.
    pub(super) was_direct: bool,
    /// It is known that a redirect led to another origin.
    pub(super) has_left_origin: bool,
}

impl RequestInfo {
    #[inline]
    pub(super) fn new(method: &Method, headers: &HeaderMap) -> Self {
        let has_key = get_header_text(headers, &IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty());
        Self { method: method.clone(), has_key, was_direct: false, has_left_origin: false }
    }

    /// Whether it may be sent again even if it was processed.
    #[inline]
    pub(super) fn is_idempotent(&self) -> bool {
        self.has_key || self.method.is_idempotent()
    }
}
