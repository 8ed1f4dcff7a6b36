//! The values of shadow bindings, which an attempt may consume while the argument itself stays.

use super::probe::{No, NoStream, Rewindable, Stream, Yes};
use core::fmt;

/// Chooses the reference that implements a kept argument's traits.
pub trait BorrowStrategy<'a, T> {
    type Borrowed;

    fn borrow(self, kept: &'a mut T) -> Self::Borrowed;
}

impl<'a, T: 'a> BorrowStrategy<'a, T> for NoStream {
    type Borrowed = &'a T;

    #[inline]
    fn borrow(self, kept: &'a mut T) -> &'a T {
        kept
    }
}

macro_rules! borrow_uniquely {
    ($($tag:ty),*) => {$(
        impl<'a, T: 'a> BorrowStrategy<'a, T> for $tag {
            type Borrowed = &'a mut T;

            #[inline]
            fn borrow(self, kept: &'a mut T) -> &'a mut T {
                kept
            }
        }
    )*};
}
borrow_uniquely!(Stream, Rewindable);

/// For a kept argument, these say whether it is `Copy`. Then it is passed on as itself.
impl Yes {
    #[inline]
    pub fn borrow<T: Copy, L>(self, _: L, kept: &mut T) -> T {
        *kept
    }

    #[inline]
    pub fn write_back<T>(self, kept: &mut T, copy: T) {
        *kept = copy;
    }
}

impl No {
    #[inline]
    pub fn borrow<'a, T, L: BorrowStrategy<'a, T>>(
        self,
        strategy: L,
        kept: &'a mut T,
    ) -> L::Borrowed {
        strategy.borrow(kept)
    }

    pub fn write_back<T, L>(self, _: &mut T, _: L) {}
}

/// Hides a converted argument's type again, so that `name.into()` has only one meaning.
pub fn as_impl_into<T>(converted: T) -> impl Into<T> {
    converted
}

/// A reference to a `ToString`, which `&T` alone is not.
pub struct Text<R>(pub R);

impl<R: core::ops::Deref<Target: fmt::Debug>> fmt::Debug for Text<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self.0).fmt(f)
    }
}

#[cfg(feature = "std")]
impl<R: core::ops::Deref<Target: std::string::ToString>> fmt::Display for Text<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&std::string::ToString::to_string(&*self.0))
    }
}

/// The variables of a `move` body. It is never `Copy`, so an `async` block takes it by value.
pub struct Moved<T>(pub T);

impl<T> Moved<T> {
    #[inline]
    pub fn into_inner(self) -> T {
        self.0
    }
}

/// Bound to the name of a `let`, to find out whether that `let` shadows a binding of the same
/// spelling. It does not if the two come from different macros.
pub struct Shadow;

#[diagnostic::on_unimplemented(
    message = "`#[retry]` cannot tell this binding from a `let` of the same name in another macro",
    label = "rename one of the two"
)]
pub trait Shadowed {}

#[diagnostic::do_not_recommend]
impl Shadowed for Shadow {}

pub fn assert_shadowed(_: &impl Shadowed) {}
