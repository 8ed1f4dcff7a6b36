//! What a call that has given up returns.

use crate::{CircuitOpen, GaveUp, NotReady, Outcome, TimedOut};

/// A call that gave up on a value did so because `until` rejected it.
#[inline]
pub fn until_else<R: Outcome>(outcome: R, on_unmet: impl FnOnce(R::Value) -> R) -> R {
    outcome.then(on_unmet)
}

#[inline]
pub fn or_else<T, E>(
    outcome: Result<T, E>,
    gave_up: GaveUp,
    fallback: impl FnOnce(E, GaveUp) -> Result<T, E>,
) -> Result<T, E> {
    outcome.or_else(|error| fallback(error, gave_up))
}

/// `until_else` where none is given.
pub trait Unmet: Outcome {
    fn on_unmet(value: Self::Value) -> Self;
}

impl<T, E: FromNotReady> Unmet for Result<T, E> {
    fn on_unmet(_: T) -> Self {
        Err(E::error())
    }
}

impl<T> Unmet for Option<T> {
    fn on_unmet(_: T) -> Self {
        None
    }
}

/// `From` under other names, so that a missing impl gets this crate's error message.
macro_rules! conversions {
    ($($name:ident from $error:ident, $message:tt, $label:tt;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = $label)]
        pub trait $name {
            fn error() -> Self;
        }

        #[diagnostic::do_not_recommend]
        impl<E: From<$error>> $name for E {
            fn error() -> Self {
                $error.into()
            }
        }
    )*};
}

conversions! {
    FromTimedOut from TimedOut,
        "a timeout needs an error, and `{Self}` is not `From<TimedOut>`",
        "implement `From<retry_core::TimedOut>`, or add `timeout_error = <an error value>`";
    FromCircuitOpen from CircuitOpen,
        "`breaker` needs an error for a rejected call, and `{Self}` is not `From<CircuitOpen>`",
        "implement `From<retry_core::CircuitOpen>`, or add `breaker_error = <an error value>`";
    FromNotReady from NotReady,
        "`until` needs an error for a value that is never ready, and `{Self}` is not `From<NotReady>`",
        "implement `From<retry_core::NotReady>`, or add `until_else = |value| ..`";
}
