//! The ways in which an attempt fails without a status.

use crate::{CircuitOpen, NotReady, TimedOut};
use core::{error::Error, fmt, iter::successors};
use std::io;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ErrorKind {
    // Transient.
    DnsFailed,
    ConnectFailed,
    ConnectTimeout,
    /// An HTTP/2 server said that it has not processed the request.
    RefusedStream,
    RequestTimeout,
    ConnectionClosed,
    /// A response of a download ended normally, and more of the file has to be requested.
    Incomplete,
    EventStreamClosed,
    // Permanent, or caused by the client.
    Invalid,
    Redirect,
    Certificate,
    Tls,
    ProxyAuthentication,
    RequestBody,
    Decompress,
    Decode,
    Other,
    // These end a download.
    NotGet,
    NotOneRange,
    WrongRange,
    NoValidator,
    Changed,
    RangeRefused,
    UnknownLength,
    // These end an event stream.
    StreamedBody,
    NotEventStream,
    EventTooLarge,
    InvalidEventId,
    // The loop makes these.
    AttemptTimeout,
    NotReady,
    CircuitOpen,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DnsFailed => "could not connect, because the host name was not resolved",
            Self::ConnectFailed => "could not connect",
            Self::ConnectTimeout => "could not connect in time",
            Self::RefusedStream => "the server refused the HTTP/2 stream",
            Self::RequestTimeout => "the request timed out",
            Self::ConnectionClosed => "the connection failed before the response was complete",
            Self::Incomplete => "the response ended before the known end of the file",
            Self::Invalid => "the request is not valid",
            Self::Redirect => "the redirects could not be followed",
            Self::Certificate => "a certificate was rejected",
            Self::Tls => "the TLS handshake was rejected",
            Self::ProxyAuthentication => "the proxy requires authentication (407)",
            Self::RequestBody => "the request body could not be read",
            Self::Decompress => "the response could not be decompressed",
            Self::Decode => "the response could not be decoded",
            Self::Other => "another part of the client failed",
            Self::NotGet => {
                "a download must be a GET with no streamed body; use `http::open` for this"
            }
            Self::NotOneRange => {
                "a download takes one `Range` of bytes, such as `bytes=0-99`; make one download for each"
            }
            Self::NoValidator => {
                "the download cannot be resumed, because the server gave no strong `ETag`, and no `Last-Modified` before its `Date`"
            }
            Self::Changed => "the download cannot be resumed, because the file has changed",
            Self::WrongRange => "the server did not send the requested range",
            Self::RangeRefused => {
                "the download cannot be resumed, because the server did not send the requested range"
            }
            Self::UnknownLength => {
                "the download may be incomplete, because the server closed the connection and gave no length"
            }
            Self::EventStreamClosed => "the server closed the event stream",
            Self::StreamedBody => "an event source cannot send a streamed request body; collect it into bytes",
            Self::NotEventStream => "the response is not a 200 with the content type `text/event-stream`",
            Self::EventTooLarge => "an event or one of its lines exceeds the limit of 16 MiB",
            Self::InvalidEventId => "the `id` of the last event is not a valid value for `Last-Event-ID`",
            Self::AttemptTimeout => return TimedOut.fmt(f),
            Self::NotReady => return NotReady.fmt(f),
            Self::CircuitOpen => return CircuitOpen.fmt(f),
        })
    }
}

impl ErrorKind {
    /// Whether a download has ended that a new one, from byte 0, may complete.
    pub(super) fn needs_restart(self) -> bool {
        matches!(self, Self::NoValidator | Self::Changed | Self::RangeRefused | Self::UnknownLength)
    }
}

/// The error and all that lies below it. `io::Error::source` would skip what that wraps.
pub(super) fn list_causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}
