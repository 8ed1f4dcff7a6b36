//! What progress resets, for each kind of call.
//!
//! | progress | call | download | stream |
//! |---|---|---|---|
//! | A success, such as an item or new bytes | count, backoff, `max_elapsed` | the same | count, `max_elapsed` |
//! | An attempt that ran for `reset_after` | count, backoff | the same | count, backoff, `max_elapsed` |

use super::failure::Progress;
use crate::{policy::backoff::nanos, time::stopwatch::Stopwatch};
use core::time::Duration;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum CallKind {
    #[default]
    Call,
    #[allow(dead_code, reason = "only the `reqwest` feature has downloads")]
    Download,
    /// Its attempt starts when `open` has succeeded.
    Stream,
}

const STREAM_RESET_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct ProgressTracker {
    pub(super) kind: CallKind,
    is_established: bool,
    backoff_offset: u32,
    /// On the clock of the stopwatch.
    attempt_start_ns: u64,
}

impl ProgressTracker {
    pub(super) fn start_attempt(&mut self, stopwatch: &Stopwatch, delay: Duration) {
        self.attempt_start_ns = nanos(stopwatch.read_clock().saturating_add(delay));
    }

    /// A stream has no attempt to time until it is open.
    pub(super) fn await_attempt(&mut self, stopwatch: &Stopwatch, delay: Duration) {
        self.start_attempt(
            stopwatch,
            if self.kind == CallKind::Stream { Duration::MAX } else { delay },
        );
    }

    /// Whether the attempt has run for at least `reset_after`.
    #[inline]
    pub(super) fn is_long(&self, stopwatch: &Stopwatch, reset_after: Option<Duration>) -> bool {
        let reset_after =
            reset_after.or((self.kind == CallKind::Stream).then_some(STREAM_RESET_AFTER));
        let get_duration =
            || stopwatch.read_clock().checked_sub(Duration::from_nanos(self.attempt_start_ns));
        reset_after.is_some_and(|reset_after| get_duration() >= Some(reset_after))
    }

    /// Returns the progress before a failure, and whether `max_elapsed` starts again.
    #[inline]
    pub(super) fn record_failure(
        &mut self,
        has_succeeded: bool,
        is_long: bool,
        retry_count: u32,
    ) -> (Progress, bool) {
        let (is_stream, resets_count) = (self.kind == CallKind::Stream, has_succeeded || is_long);
        if resets_count {
            self.is_established = self.kind != CallKind::Call;
            self.backoff_offset = if is_stream && !is_long {
                self.backoff_offset.saturating_add(retry_count)
            } else {
                0
            };
        }
        let Self { is_established, backoff_offset, .. } = *self;
        (
            Progress { resets_count: Some(resets_count), is_established, backoff_offset },
            has_succeeded || (is_stream && is_long),
        )
    }
}
