//! Classifies the error of a request that got no response.
//!
//! Types decide first. Text is read only where a library has no type for the cause, and only to rule
//! a retry out or to tell that the error is transient. It never shows that a request was not sent.

use super::error_kind::{ErrorKind, list_causes};
use core::error::Error;
use std::{io, string::ToString};

type AnyError = dyn Error + 'static;

/// `is_connect` and `is_timeout` are what the client's own error type says. `None` means that
/// nothing more is known.
pub(super) fn classify_request_error(
    error: &AnyError,
    is_connect: bool,
    is_timeout: bool,
) -> Option<ErrorKind> {
    list_causes(error).find_map(classify_protocol_error).or_else(|| {
        match (is_connect, is_timeout) {
            (true, true) => Some(ErrorKind::ConnectTimeout),
            (false, true) => Some(ErrorKind::RequestTimeout),
            (true, false) => Some(classify_connect_error(error)),
            // Under TLS 1.3, a server rejects a client certificate after the handshake has ended.
            (false, false) => {
                let is_alert =
                    |cause: &&io::Error| cause.to_string().starts_with("received fatal alert");
                find_io_errors(error).filter(is_alert).find_map(classify_rustls_error)
            }
        }
    })
}

/// For the inner service of the layer, such as hyper-util's client inside tower's `Timeout`.
#[cfg(feature = "tower")]
pub(super) fn classify_service_error(error: &AnyError) -> ErrorKind {
    use io::ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, TimedOut, UnexpectedEof,
    };
    let has_kind = |kinds: &[_]| find_io_errors(error).any(|cause| kinds.contains(&cause.kind()));
    let library = find_library_facts(error);
    let is_connect = library.is_connect || has_kind(&[ConnectionRefused]);
    let is_timeout = library.is_timeout || has_kind(&[TimedOut]);
    classify_request_error(error, is_connect, is_timeout).unwrap_or_else(|| {
        match has_kind(&[BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof]) {
            true => ErrorKind::ConnectionClosed,
            false => library.fallback.unwrap_or(ErrorKind::Other),
        }
    })
}

/// What the error types of hyper, hyper-util, h2 and tower say.
#[cfg(feature = "tower")]
#[derive(Default)]
struct LibraryFacts {
    is_connect: bool,
    is_timeout: bool,
    fallback: Option<ErrorKind>,
}

#[cfg(feature = "tower")]
fn find_library_facts(error: &AnyError) -> LibraryFacts {
    #[allow(unused_mut, reason = "these libraries are not built for `wasm32-unknown-unknown`")]
    let mut facts = LibraryFacts::default();
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    for cause in list_causes(error) {
        if let Some(client) = cause.downcast_ref::<hyper_util::client::legacy::Error>() {
            facts.is_connect |= client.is_connect();
            // Its kinds are private.
            let is_invalid = client.to_string().starts_with("client error (User");
            facts.fallback =
                Some(if is_invalid { ErrorKind::Invalid } else { ErrorKind::ConnectionClosed });
        } else if cause.is::<hyper::Error>() || cause.is::<h2::Error>() {
            facts.is_timeout |= cause.downcast_ref().is_some_and(hyper::Error::is_timeout);
            facts.fallback = Some(ErrorKind::ConnectionClosed);
        }
        facts.is_timeout |= cause.is::<tower::timeout::error::Elapsed>();
    }
    facts
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
fn classify_protocol_error(cause: &AnyError) -> Option<ErrorKind> {
    if let Some(error) = cause.downcast_ref::<h2::Error>() {
        // h2 gives a GOAWAY only to the streams above its last one.
        let is_refused = error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM);
        return match error.is_remote() {
            true => is_refused.then_some(ErrorKind::RefusedStream),
            false => (error.is_reset() && !error.is_library()).then_some(ErrorKind::RequestBody),
        };
    }
    let error = cause.downcast_ref::<hyper::Error>().filter(|error| error.is_user())?;
    Some(match error.source() {
        // The runtime of a pooled connection has shut down. hyper has no method for this.
        _ if error.to_string().starts_with("dispatch task is gone") => ErrorKind::ConnectionClosed,
        None if !error.is_body_write_aborted() => ErrorKind::Invalid,
        _ => ErrorKind::RequestBody,
    })
}

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
fn classify_protocol_error(_: &AnyError) -> Option<ErrorKind> {
    None
}

fn classify_connect_error(error: &AnyError) -> ErrorKind {
    /// The errors of hyper-util's connectors cannot be named, and those of native-tls have no kinds.
    const PHRASES: &[(&str, ErrorKind)] = &[
        ("dns error", ErrorKind::DnsFailed),
        ("invalid URL", ErrorKind::Invalid),
        ("proxy authorization required", ErrorKind::ProxyAuthentication),
        ("certificate ", ErrorKind::Certificate),
        ("alert unknown ca", ErrorKind::Tls),
        ("alert protocol version", ErrorKind::Tls),
        ("alert handshake failure", ErrorKind::Tls),
        ("wrong version number", ErrorKind::Tls),
    ];
    let match_phrase = |cause: &AnyError| {
        let message = cause.to_string();
        PHRASES.iter().find(|(phrase, _)| message.contains(phrase)).map(|(_, kind)| *kind)
    };
    let is_refused =
        find_io_errors(error).any(|cause| cause.kind() == io::ErrorKind::ConnectionRefused);
    let by_text = || list_causes(error).find_map(match_phrase).filter(|_| !is_refused);
    find_io_errors(error)
        .find_map(classify_rustls_error)
        .or_else(by_text)
        .unwrap_or(ErrorKind::ConnectFailed)
}

/// rustls reports every TLS error as `InvalidData`. `None` unless it is a permanent one.
fn classify_rustls_error(error: &io::Error) -> Option<ErrorKind> {
    const TRANSIENT: &[&str] = &["InternalError", "BadRecordMac", "UserCanceled", "peer's message"];
    let message = (error.kind() == io::ErrorKind::InvalidData).then(|| error.to_string())?;
    let kind = if message.starts_with("invalid peer certificate") {
        ErrorKind::Certificate
    } else {
        ErrorKind::Tls
    };
    (!TRANSIENT.iter().any(|ending| message.ends_with(ending))).then_some(kind)
}

fn find_io_errors(error: &AnyError) -> impl Iterator<Item = &io::Error> {
    list_causes(error).filter_map(|cause| cause.downcast_ref())
}
