//! The errors that the loop itself returns, and the classes of all errors.

use core::{error::Error, fmt};

macro_rules! errors {
    ($($(#[$docs:meta])* $name:ident: $text:literal, $kind:ident;)*) => {$(
        $(#[$docs])*
        ///
        #[doc = concat!("It converts into an `io::Error` of the kind `", stringify!($kind), "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($text)
            }
        }

        impl Error for $name {}

        #[cfg(feature = "std")]
        impl From<$name> for std::io::Error {
            fn from(error: $name) -> Self {
                Self::new(std::io::ErrorKind::$kind, error)
            }
        }
    )*};
}

errors! {
    /// An attempt exceeded `timeout_ms`, or `max_elapsed_ms` passed while it ran or waited for a throttle.
    TimedOut: "the attempt timed out", TimedOut;
    /// A call gave up before its value met `until`.
    NotReady: "the value was still not ready", TimedOut;
    /// A circuit breaker rejected a call, so its body never ran.
    CircuitOpen: "the circuit breaker is open", Other;
}

/// What an error means for the service. `Retry::classify` assigns it, and the filters still decide
/// whether the error is retried.
///
/// | class | to the breaker | its retry takes a budget token | to the throttle |
/// |---|---|---|---|
/// | `Server` | a failure | yes | no result |
/// | `RateLimited` | a success | no | lowers the rate |
/// | `Client` | a success | yes | a success |
/// | `Local` | no result | yes | no result |
///
/// Without `classify`, a timeout or an error that the filters accept is `Server`, and any other is `Client`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorClass {
    /// The service failed, timed out or was unreachable.
    Server,
    /// The service asked for fewer requests.
    RateLimited,
    /// The service answered, and rejected this request.
    Client,
    /// Nothing reached the service.
    Local,
}
