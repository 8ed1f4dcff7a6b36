//! Finds the value inside references, pointers, locks and containers, for the stream check.
//!
//! An expansion calls `peel` a fixed number of times. The inherent method removes one wrapper. For
//! any other type, method lookup falls back to the trait's method, which changes nothing.

use super::probe::never;
use core::{cell::RefCell, marker::PhantomData};
#[cfg(feature = "std")]
use std::{
    boxed::Box,
    collections::VecDeque,
    ffi::OsString,
    rc::Rc,
    string::String,
    sync::{Arc, Mutex, RwLock, mpsc},
    vec::Vec,
};

/// A `T` that the body reaches with the access `A`.
pub struct Contents<A, T: ?Sized>(PhantomData<A>, PhantomData<T>);

/// It takes a raw pointer, because a packed field cannot be borrowed.
pub fn probe_contents<A, T: ?Sized>(_: A, _: *const T) -> Contents<A, T> {
    Contents(PhantomData, PhantomData)
}

impl<A: Access, T: Wrapper<A> + ?Sized> Contents<A, T> {
    pub fn peel(self) -> Contents<T::Access, T::Content> {
        Contents(PhantomData, PhantomData)
    }
}

pub trait PeelFallback: Sized {
    fn peel(self) -> Self {
        self
    }
}

impl<A, T: ?Sized> PeelFallback for Contents<A, T> {}

impl<A: Access, T: ?Sized> Contents<A, T> {
    /// For a branch that never runs: what the body can call methods on.
    pub fn get_receiver<'a>(self) -> &'a A::Receiver<'a, T>
    where
        T: 'a,
    {
        never()
    }
}

pub trait Access {
    type Receiver<'a, T: ?Sized + 'a>: ?Sized;
    /// The access to the referent of a `&mut` that is reached with this access.
    type ThroughMut: Access;
}

pub struct OwnedAccess;
/// Through `&mut` or a lock, so that changes persist.
pub struct UniqueAccess;
pub struct SharedAccess;

impl Access for OwnedAccess {
    type Receiver<'a, T: ?Sized + 'a> = T;
    type ThroughMut = UniqueAccess;
}

impl Access for UniqueAccess {
    type Receiver<'a, T: ?Sized + 'a> = &'a mut T;
    type ThroughMut = Self;
}

impl Access for SharedAccess {
    type Receiver<'a, T: ?Sized + 'a> = &'a T;
    type ThroughMut = Self;
}

pub trait Wrapper<A> {
    type Access: Access;
    type Content: ?Sized;
}

/// `[generics] Wrapper => access, content;`, where `A` is the access to the wrapper.
macro_rules! wrappers {
    ($([$($generics:tt)*] $wrapper:ty => $access:ty, $content:ty;)*) => {$(
        impl<A: Access, $($generics)*> Wrapper<A> for $wrapper {
            type Access = $access;
            type Content = $content;
        }
    )*};
}

wrappers! {
    [T: ?Sized] &T => SharedAccess, T;
    [T: ?Sized] &mut T => A::ThroughMut, T;
    [T: ?Sized] RefCell<T> => UniqueAccess, T;
    [T] Option<T> => A, T;
    [T] [T] => A, T;
}

/// Stands for the messages of a channel, which any access can consume.
#[cfg(feature = "std")]
type Messages = core::iter::Empty<()>;

// A `Vec<u8>` ends as a `u8`, and text as `()`. So these buffers are data.
#[cfg(feature = "std")]
wrappers! {
    [T: ?Sized] Box<T> => A, T;
    [T: ?Sized] Arc<T> => SharedAccess, T;
    [T: ?Sized] Rc<T> => SharedAccess, T;
    [T: ?Sized] Mutex<T> => UniqueAccess, T;
    [T: ?Sized] RwLock<T> => UniqueAccess, T;
    [T] Vec<T> => A, T;
    [T] VecDeque<T> => A, T;
    [] String => A, ();
    [] OsString => A, ();
    [T] mpsc::Receiver<T> => UniqueAccess, Messages;
}

#[cfg(feature = "tokio")]
wrappers! {
    [T: ?Sized] tokio::sync::Mutex<T> => UniqueAccess, T;
    [T: ?Sized] tokio::sync::RwLock<T> => UniqueAccess, T;
    [T] tokio::sync::mpsc::Receiver<T> => UniqueAccess, Messages;
    [T] tokio::sync::mpsc::UnboundedReceiver<T> => UniqueAccess, Messages;
}
