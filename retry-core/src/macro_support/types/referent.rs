//! The backup of what a unique reference points to, for `clone(..)` on one.

use core::pin::Pin;

#[diagnostic::on_unimplemented(
    message = "each attempt needs its own copy of what `{Self}` points to, and that is not `Clone`",
    label = "make that `Clone`, or take this out of `clone`"
)]
pub trait Referent {
    type Backup;

    fn backup(self) -> Self::Backup;

    fn restore(self, backup: Self::Backup);
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Referent for &mut T {
    type Backup = T;

    fn backup(self) -> T {
        self.clone()
    }

    fn restore(self, backup: T) {
        *self = backup;
    }
}

#[cfg(feature = "std")]
#[diagnostic::do_not_recommend]
impl<T: Clone> Referent for &mut [T] {
    type Backup = std::vec::Vec<T>;

    fn backup(self) -> Self::Backup {
        self.to_vec()
    }

    fn restore(self, mut backup: Self::Backup) {
        self.swap_with_slice(&mut backup);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Referent for Pin<&mut T> {
    type Backup = T;

    fn backup(self) -> T {
        T::clone(&self)
    }

    fn restore(mut self, backup: T) {
        self.set(backup);
    }
}

#[diagnostic::do_not_recommend]
impl<U: Referent> Referent for Option<U> {
    type Backup = Option<U::Backup>;

    fn backup(self) -> Self::Backup {
        self.map(U::backup)
    }

    fn restore(self, backup: Self::Backup) {
        if let Some((unique, backup)) = self.zip(backup) {
            unique.restore(backup);
        }
    }
}
