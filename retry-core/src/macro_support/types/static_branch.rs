//! Hides from the borrow checker the branch that a type rules out.

use super::{
    backup::Backup,
    probe::{No, Yes},
};
use core::marker::PhantomData;

/// A field that was moved must be restored on every path, and a `Copy` one, which may lie behind
/// an `Arc`, on none. So each branch starts with a call that returns `!` if it cannot be taken:
///
/// ```text
/// let branch = StaticBranch::new();
/// if backup.is_taken() { branch.if_yes(); request.body = backup.take(); } else { branch.if_no(); }
/// branch.infer_from(&backup);
/// ```
///
/// The type comes last, so that rustc learns of the `!` too late to warn of unreachable code.
pub struct StaticBranch<A>(PhantomData<A>);

impl<A: Branch> StaticBranch<A> {
    #[inline]
    #[expect(clippy::new_without_default, reason = "only expansions make one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    #[inline]
    pub fn if_yes(&self) -> A::IfYes {
        A::IfYes::enter()
    }

    #[inline]
    pub fn if_no(&self) -> A::IfNo {
        A::IfNo::enter()
    }

    #[inline]
    pub fn infer_from(&self, _: &A) {}
}

pub trait Branch {
    type IfYes: Entry;
    type IfNo: Entry;
}

impl<T> Branch for Backup<T> {
    type IfYes = ();
    type IfNo = Never;
}

macro_rules! branches {
    ($($tag:ty: $is_taken:literal, $yes:ty, $no:ty;)*) => {$(
        impl $tag {
            #[inline]
            pub fn is_taken(&self) -> bool {
                $is_taken
            }
        }

        impl Branch for $tag {
            type IfYes = $yes;
            type IfNo = $no;
        }
    )*};
}

branches! {
    Yes: true, (), Never;
    No: false, Never, ();
}

pub trait Entry {
    fn enter() -> Self;
}

impl Entry for () {
    #[inline]
    fn enter() {}
}

impl Entry for Never {
    fn enter() -> Self {
        unreachable!()
    }
}

/// `!`, which stable Rust lets only a function return.
pub type Never = <fn() -> ! as Returns>::Output;

pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}
