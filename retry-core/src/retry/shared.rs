//! The ways in which a `Retry` can hold what it shares with other code.

use core::ops::Deref;
use std::sync::Arc;

/// A breaker, a budget or a throttle, as [`Retry`](crate::Retry) takes it: a value, an `Arc`, or a `&'static`
/// reference. The last two let you keep a handle on it. Needs the `std` feature.
#[derive(Debug)]
pub struct Shared<T: 'static>(Pointer<T>);

#[derive(Debug)]
enum Pointer<T: 'static> {
    Static(&'static T),
    Counted(Arc<T>),
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Arc::new(value).into()
    }
}

impl<T> From<Arc<T>> for Shared<T> {
    fn from(value: Arc<T>) -> Self {
        Self(Pointer::Counted(value))
    }
}

impl<T> From<&'static T> for Shared<T> {
    fn from(value: &'static T) -> Self {
        Self(Pointer::Static(value))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        match &self.0 {
            Pointer::Static(value) => (*value).into(),
            Pointer::Counted(value) => value.clone().into(),
        }
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.0 {
            Pointer::Static(value) => value,
            Pointer::Counted(value) => value,
        }
    }
}
