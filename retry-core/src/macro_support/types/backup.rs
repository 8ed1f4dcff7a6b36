//! The backup of what an attempt consumes: a clone made before it, and restored after it.
//!
//! Each tag has the same methods, so that one expansion serves them all. The methods
//! that a tag rules out never run.

use super::probe::{No, NotClone, Safe, Stream, Yes};
use core::marker::PhantomData;

impl Yes {
    #[inline]
    pub fn clone_of<T: Clone>(self, value: &T) -> T {
        value.clone()
    }

    #[inline]
    pub fn backup<T: Clone>(self, value: &T) -> Backup<T> {
        Backup(Some(value.clone()))
    }
}

impl NotClone {
    /// It exists so that the user gets our error alone. A call of it does not build.
    pub fn clone_of<T>(self, _: &T) -> T {
        const { panic!("each attempt needs its own copy of an argument that is not `Clone`") }
    }

    #[inline]
    pub fn backup<T>(self, _: &T) -> No {
        No
    }
}

impl No {
    #[inline]
    pub fn backup<T>(self, _: &T) -> No {
        No
    }

    /// Its one call is behind a `StaticBranch` that is not taken for `No`.
    pub fn take<T>(&mut self) -> T {
        unreachable!()
    }
}

pub struct Backup<T>(Option<T>);

impl<T> Backup<T> {
    #[inline]
    pub fn is_taken(&self) -> bool {
        true
    }

    #[inline]
    pub fn take(&mut self) -> T {
        self.0.take().unwrap_or_else(|| unreachable!())
    }
}

/// Turns the tags of a `T` into `Yes`, or into a type that fails the expansion's bound assertion.
pub trait Requirement<T>: Sized {
    type Met: Default;

    fn met(self, _: &T) -> Self::Met {
        Self::Met::default()
    }
}

impl<T, S> Requirement<T> for (Yes, S) {
    type Met = Yes;
}

impl<T, S> Requirement<T> for (No, S) {
    type Met = Yes;
}

/// The user's error shows this type, so it is a standard one.
impl<T, const REWINDS: bool> Requirement<T> for (NotClone, Safe<REWINDS>) {
    type Met = PhantomData<T>;
}

/// A stream has its own error, and one is enough.
impl<T> Requirement<T> for (NotClone, Stream) {
    type Met = Yes;
}
