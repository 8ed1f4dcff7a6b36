use axum::{
    body::Body,
    http::{Request, StatusCode},
};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use retry_core::Policy;

const MAX_BODY_LENGTH: usize = 1 << 20;

/// axum's body is a stream, and a retry needs a copy. So this reads it into memory, up to a limit.
pub async fn buffer_request(
    request: Request<Body>,
) -> Result<Request<Full<bytes::Bytes>>, StatusCode> {
    let (mut head, body) = request.into_parts();
    let body = match Limited::new(body, MAX_BODY_LENGTH).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(StatusCode::PAYLOAD_TOO_LARGE),
        Err(_) => return Err(StatusCode::BAD_REQUEST),
    };
    // RFC 9110, section 9.2.2: a proxy must not retry a request that is not idempotent.
    if !head.method.is_idempotent() && !head.headers.contains_key("idempotency-key") {
        head.extensions.insert(Policy::new().max_retries(0));
    }
    Ok(Request::from_parts(head, Full::new(body)))
}
