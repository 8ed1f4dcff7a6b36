//! A stream that reconnects.

use crate::{
    Retry,
    breaker::permit::PermitHolder,
    execution::{engine::OwnedExecution, progress::CallKind},
};
use core::{
    pin::Pin,
    task::{Context, Poll, ready},
};
use futures_core::Stream;

impl<E> Retry<E> {
    /// A stream that reconnects, and continues from its last item.
    ///
    /// ```
    /// # use futures_core::Stream;
    /// # use retry_core::Retry;
    /// # use std::io;
    /// # struct Change { version: u64 }
    /// # async fn changes_after(_: u64) -> io::Result<futures_lite::stream::Empty<io::Result<Change>>> {
    /// #     Ok(futures_lite::stream::empty())
    /// # }
    /// fn changes(retry: &Retry<io::Error>) -> impl Stream<Item = io::Result<Change>> + use<> {
    ///     retry.stream(0, changes_after, |version, change| *version = change.version)
    /// }
    /// ```
    ///
    /// `start` is a position, such as an offset or the id of an event. `open` connects at a
    /// position, and `advance` moves the position past each item before that is delivered.
    ///
    /// An error, from `open` or from its stream, drops that stream and opens another after the delay.
    /// The stream ends when the inner one does, or after the error on which it gives up.
    ///
    /// An item resets the retry count and `max_elapsed`. A connection that has stayed open for
    /// [`reset_after`](Self::reset_after) resets the backoff too. After either, the stream is
    /// *established*: its reconnects take no budget token, and continue while the breaker is open.
    ///
    /// It does nothing until it is polled, and loses no item if a `next()` is cancelled.
    pub fn stream<T, P, O, F, S, A>(
        &self,
        start: P,
        open: O,
        advance: A,
    ) -> impl Stream<Item = Result<T, E>> + use<E, T, P, O, F, S, A>
    where
        P: Clone,
        O: FnMut(P) -> F,
        F: Future<Output = Result<S, E>>,
        S: Stream<Item = Result<T, E>>,
        A: FnMut(&mut P, &T),
    {
        let execution = OwnedExecution::from_config(self.to_config(), "retry_core::Retry::stream");
        Reconnecting { position: start, open, advance, execution, state: State::Unstarted }
    }
}

pin_project_lite::pin_project! {
    struct Reconnecting<E, P, O, F, S, A> {
        position: P,
        open: O,
        advance: A,
        execution: OwnedExecution<E>,
        #[pin]
        state: State<F, S>,
    }
}

pin_project_lite::pin_project! {
    #[project = Projected]
    enum State<F, S> {
        Unstarted,
        Waiting,
        Opening { #[pin] opening: F },
        Reading { #[pin] items: S },
        Ended,
    }
}

impl<E, T, P, O, F, S, A> Stream for Reconnecting<E, P, O, F, S, A>
where
    P: Clone,
    O: FnMut(P) -> F,
    F: Future<Output = Result<S, E>>,
    S: Stream<Item = Result<T, E>>,
    A: FnMut(&mut P, &T),
{
    type Item = Result<T, E>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T, E>>> {
        let this = self.project();
        let (execution, mut state) = (this.execution, this.state);
        let last_item = loop {
            let next_state = match state.as_mut().project() {
                Projected::Reading { items } => {
                    match ready!(execution.run_attempt(|| items.poll_next(cx))) {
                        Some(Ok(item)) => {
                            execution.record_success(None);
                            (this.advance)(this.position, &item);
                            return Poll::Ready(Some(Ok(item)));
                        }
                        Some(Err(error)) => Err(error),
                        None => {
                            execution.record_success(None);
                            break None;
                        }
                    }
                }
                Projected::Opening { opening } => {
                    let result = ready!(execution.run_attempt(|| opening.poll(cx)));
                    result
                        .inspect(|_| execution.record_open())
                        .map(|items| State::Reading { items })
                }
                Projected::Waiting => match ready!(execution.poll_ready(cx)) {
                    Ok(()) => Ok(State::Opening {
                        opening: execution.run_attempt(|| (this.open)(this.position.clone())),
                    }),
                    Err(error) => break Some(Err(error)),
                },
                Projected::Unstarted => {
                    // `max_elapsed` counts from the first poll.
                    execution.restart();
                    execution.set_kind(CallKind::Stream);
                    Ok(State::Waiting)
                }
                Projected::Ended => break None,
            };
            state.set(match next_state {
                Ok(next_state) => next_state,
                Err(error) if execution.try_schedule_retry(&error) => State::Waiting,
                Err(error) => break Some(Err(error)),
            });
        };
        state.set(State::Ended);
        Poll::Ready(last_item)
    }
}
