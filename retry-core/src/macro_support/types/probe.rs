//! Finds out at compile time what an argument's type implements, by autoref specialization.
//!
//! A probe is a trait with an impl for each tag, on references of decreasing depth. Method
//! lookup starts at the deepest and takes the first impl whose bounds hold.

use core::{fmt, marker::PhantomData, ops::Deref};

pub struct Type<T: ?Sized>(PhantomData<T>);

pub type AutorefChain<'a, T> = &'a &'a &'a &'a &'a &'a &'a &'a &'a &'a &'a &'a &'a &'a Type<T>;

/// The type of a binding, as a value that a future can capture without capturing the binding.
pub struct TypeOf<T>(PhantomData<fn() -> T>);

impl<T> TypeOf<T> {
    #[inline]
    pub fn new(_: &T) -> Self {
        Self(PhantomData)
    }

    /// For a branch that never runs.
    pub fn get_value(&self) -> T {
        never()
    }
}

#[inline]
pub fn probe_type<T: ?Sized>(_: &T) -> AutorefChain<'_, T> {
    &&&&&&&&&&&&&&Type(PhantomData)
}

/// `define_probe! { Trait::method; [generics] Probed => Tag, .. }`. The first row that applies wins.
macro_rules! define_probe {
    ($probe:ident::$method:ident; $($rows:tt)*) => {
        pub trait $probe {
            type Tag: Default;

            #[inline]
            fn $method(&self) -> Self::Tag {
                Self::Tag::default()
            }
        }
        define_probe!(@impl $probe [& & & & & & & & & & & & &] $($rows)*);
    };
    (@impl $probe:ident [$($depth:tt)*]) => {};
    (@impl $probe:ident [$first:tt $($depth:tt)*]
        $(#[$cfg:meta])? [$($generics:tt)*] $probed:ty => $tag:ty, $($rest:tt)*
    ) => {
        $(#[$cfg])?
        impl<$($generics)*> $probe for $first $($depth)* Type<$probed> {
            type Tag = $tag;
        }
        define_probe!(@impl $probe [$($depth)*] $($rest)*);
    };
}

/// Every attempt finds it as the one before did. A cloned iterator `REWINDS` to get there.
#[derive(Clone, Copy, Default)]
pub struct Safe<const REWINDS: bool>;
pub type NoStream = Safe<false>;
pub type Rewindable = Safe<true>;
/// A failed attempt could leave it half read or half written. It is a type that users know,
/// because their error shows it.
pub type Stream = ();

define_probe! { ProbeStream::probe_stream;
    // Such as `Vec<u8>`, `String` and `&[u8]`.
    [T: AsRef<[u8]> + Clone] T => NoStream,
    #[cfg(feature = "std")] [T: std::io::Read + ?Sized] T => Stream,
    #[cfg(feature = "std")] [T: std::io::Write + ?Sized] T => Stream,
    #[cfg(feature = "std")] [T: futures_io::AsyncRead + ?Sized] T => Stream,
    #[cfg(feature = "std")] [T: futures_io::AsyncWrite + ?Sized] T => Stream,
    #[cfg(feature = "tokio")] [T: tokio::io::AsyncRead + ?Sized] T => Stream,
    #[cfg(feature = "tokio")] [T: tokio::io::AsyncWrite + ?Sized] T => Stream,
    #[cfg(feature = "std")] [T: bytes::Buf + ?Sized] T => Stream,
    [T: fmt::Write + ?Sized] T => Stream,
    [T: futures_core::Stream + ?Sized] T => Stream,
    [T: Iterator + Clone] T => Rewindable,
    [T: Iterator + ?Sized] T => Stream,
    [T: ?Sized] T => NoStream,
}

#[derive(Clone, Copy, Default)]
pub struct Yes;
#[derive(Clone, Copy, Default)]
pub struct No;
/// It would need a backup, and is not `Clone`.
#[derive(Clone, Copy, Default)]
pub struct NotClone;

define_probe! { ProbeCopy::probe_copy;
    [T: Copy] T => Yes,
    [T] T => No,
}

define_probe! { ProbeClone::probe_clone;
    [T: Clone] T => Yes,
    [T] T => NotClone,
}

/// Probes a place that an attempt may move out of. `Owner` holds it.
#[inline]
pub fn probe_place<'a, Owner, T>(_: &'a TypeOf<Owner>, _: &'a T) -> AutorefChain<'a, (Owner, T)> {
    &&&&&&&&&&&&&&Type(PhantomData)
}

define_probe! { ProbeMoved::probe_moved;
    // Nothing moves out from behind a pointer.
    [Owner: Deref, T] (Owner, T) => No,
    [Owner, T: Copy] (Owner, T) => No,
    // Passing it on mostly reborrows it.
    [Owner, T: ?Sized] (Owner, &mut T) => No,
    [Owner, T] (Owner, T) => Yes,
}

/// Combines two tags.
pub trait Or<Other>: Sized {
    type Tag: Default;
    type Unreported: Default;

    /// The first tag if it is `Stream` or `Yes`, and else the second.
    #[inline]
    fn or(self, _: Other) -> Self::Tag {
        Self::Tag::default()
    }

    /// The second tag, unless the first has already caused the error for this binding.
    fn skip_if_reported(self, _: Other) -> Self::Unreported {
        Self::Unreported::default()
    }
}

macro_rules! or {
    ($($first:ty => $tag:ty, $unreported:ty;)*) => {$(
        impl<Other: Default> Or<Other> for $first {
            type Tag = $tag;
            type Unreported = $unreported;
        }
    )*};
}

or! {
    Stream => Stream, NoStream;
    NoStream => Other, Other;
    Rewindable => Other, Other;
    Yes => Yes, No;
    No => Other, Other;
}

impl Yes {
    #[inline]
    pub fn and<Other>(self, other: Other) -> Other {
        other
    }
}

impl No {
    #[inline]
    pub fn and<Other>(self, _: Other) -> Self {
        self
    }
}

/// Gives a branch that never runs a value of any type.
pub fn never<R>() -> R {
    unreachable!()
}
