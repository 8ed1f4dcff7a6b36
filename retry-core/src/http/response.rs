//! How the middleware and the layer record a response, whose body they leave unread.

use super::{Error, rules::is_error};
use crate::execution::engine::OwnedExecution;
use http::{HeaderMap, StatusCode};
use std::vec::Vec;

/// How many attempts a request took. The middleware and the layer put it among the extensions of
/// the response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempts(pub u32);

/// Records `status` in `execution`. Returns the attempt count if this response is final, or `None` if
/// a retry is scheduled. `add_context` adds the request to an error.
#[inline]
pub(super) fn record_response(
    execution: &mut OwnedExecution<Error>,
    status: StatusCode,
    headers: &HeaderMap,
    add_context: impl FnOnce(Error) -> Error,
) -> Option<Attempts> {
    let result = match is_error(status) {
        true => Err(add_context(Error::from_response(status, headers.clone(), Vec::new()))),
        false => Ok(()),
    };
    execution.record_result(&result).then(|| Attempts(execution.get_attempt_number()))
}
