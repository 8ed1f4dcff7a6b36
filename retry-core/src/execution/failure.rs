//! How an attempt failed.

use crate::Outcome;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The body returned `Err` or `None`.
    Returned,
    /// `until` rejected the value.
    NotReady,
    /// The attempt exceeded its own timeout.
    Timeout,
    /// `max_elapsed` cancelled the attempt, after at least a tenth of its timeout.
    Deadline,
    /// `max_elapsed` cancelled it sooner.
    EarlyDeadline,
    /// The breaker did not admit the attempt.
    Rejected,
    /// `max_elapsed` passed while the attempt waited for the throttle.
    Expired,
}

pub struct Failure<'a, E> {
    pub kind: FailureKind,
    pub(crate) error: Option<&'a E>,
    pub(crate) progress: Progress,
}

/// What a call had achieved before an attempt failed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// The attempt ran for at least `reset_after`, or its call had succeeded. The retry count starts
    /// again, the breaker records no failure, and the retry takes no budget token. `None` leaves
    /// `reset_after` to the `Retry`.
    pub(crate) resets_count: Option<bool>,
    /// It is a stream or a download that neither the breaker nor the budget may end.
    pub(crate) is_established: bool,
    /// The retries from before the last reset of the count, which still lengthen the backoff.
    pub(crate) backoff_offset: u32,
}

impl<'a, E> Failure<'a, E> {
    #[inline]
    pub(crate) fn new(kind: FailureKind, error: Option<&'a E>) -> Self {
        Self { kind, error, progress: Progress::default() }
    }

    /// `None` after a success.
    #[inline]
    pub(crate) fn find<R: Outcome<Error = E>>(
        outcome: &'a R,
        is_ready: impl FnOnce(&R::Value) -> bool,
    ) -> Option<Self> {
        match outcome.view().map(is_ready) {
            Ok(true) => None,
            Ok(false) => Some(Self::new(FailureKind::NotReady, None)),
            Err(error) => Some(Self::new(FailureKind::Returned, error)),
        }
    }

    #[inline]
    pub(crate) fn is_timeout(&self) -> bool {
        use FailureKind::{Deadline, EarlyDeadline, Timeout};
        matches!(self.kind, Timeout | Deadline | EarlyDeadline)
    }
}
