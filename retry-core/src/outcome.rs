//! The return types that can fail.

use core::convert::Infallible;

/// A return type that can fail: `Result` or `Option`. It cannot be implemented for others.
#[diagnostic::on_unimplemented(
    message = "`#[retry]` needs a return type that can fail, and `{Self}` cannot",
    label = "return a `Result` or an `Option`"
)]
pub trait Outcome: Sealed {
    /// What a success holds.
    type Value;
    /// What a failure holds. For `Option` it is [`Infallible`].
    type Error;

    #[doc(hidden)]
    fn view(&self) -> Result<&Self::Value, Option<&Self::Error>>;

    #[doc(hidden)]
    fn split(self) -> Result<Self::Value, Option<Self::Error>>;

    #[doc(hidden)]
    fn then(self, next: impl FnOnce(Self::Value) -> Self) -> Self;
}

impl<T, E> Outcome for Result<T, E> {
    type Value = T;
    type Error = E;

    #[inline]
    fn view(&self) -> Result<&T, Option<&E>> {
        self.as_ref().split()
    }

    #[inline]
    fn split(self) -> Result<T, Option<E>> {
        self.map_err(Some)
    }

    #[inline]
    fn then(self, next: impl FnOnce(T) -> Self) -> Self {
        self.and_then(next)
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    type Error = Infallible;

    #[inline]
    fn view(&self) -> Result<&T, Option<&Infallible>> {
        self.as_ref().ok_or(None)
    }

    #[inline]
    fn split(self) -> Result<T, Option<Infallible>> {
        self.ok_or(None)
    }

    #[inline]
    fn then(self, next: impl FnOnce(T) -> Self) -> Self {
        self.and_then(next)
    }
}

/// An outcome whose failure holds an error. It catches the aliases of `Option`, which the macro
/// cannot see through.
#[diagnostic::on_unimplemented(
    message = "this argument of `#[retry]` needs an error, and `{Self}` has none",
    label = "return a `Result`, or remove the argument"
)]
pub trait HasError: Outcome {}

impl<T, E> HasError for Result<T, E> {}

#[diagnostic::on_unimplemented(
    message = "`retrying!` needs a closure whose result can fail, and `{Self}` cannot",
    label = "return a `Result` or an `Option`; if this is a future, await it in an async \
             closure, as in `async || fetch().await`"
)]
pub trait ClosureOutcome: Outcome {}

#[diagnostic::do_not_recommend]
impl<R: Outcome> ClosureOutcome for R {}

pub trait Sealed {}

impl<T, E> Sealed for Result<T, E> {}
impl<T> Sealed for Option<T> {}
