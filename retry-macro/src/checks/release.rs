//! The checks against a loop that would keep an argument alive, or lose what it holds.

use crate::capture::mode::{BindingContext, CaptureMode};
use crate::{
    args::Key,
    syntax::{get_mut_referent, get_type_name, is_known_copy, is_plain_data, mentions},
};
use quote::ToTokens;
use syn::{Error, Result};

// The types of std, tokio, futures, crossbeam and parking_lot.
const SENDERS: &str = "Sender SyncSender UnboundedSender";
const GUARDS: &str = "MutexGuard MappedMutexGuard OwnedMutexGuard OwnedMappedMutexGuard \
    ArcMutexGuard FairMutexGuard MappedFairMutexGuard ReentrantMutexGuard ReentrantLockGuard \
    MappedReentrantMutexGuard ArcReentrantMutexGuard BiLockGuard RwLockReadGuard RwLockWriteGuard \
    MappedRwLockReadGuard MappedRwLockWriteGuard RwLockMappedWriteGuard RwLockUpgradableReadGuard \
    OwnedRwLockReadGuard OwnedRwLockWriteGuard OwnedRwLockMappedWriteGuard ArcRwLockReadGuard \
    ArcRwLockWriteGuard ArcRwLockUpgradableReadGuard ShardedLockReadGuard ShardedLockWriteGuard \
    Permit OwnedPermit SemaphorePermit OwnedSemaphorePermit";

impl BindingContext<'_> {
    pub fn check_release(&self, mode: &CaptureMode) -> Result<()> {
        use CaptureMode::{BackupPlaces, Reborrow, ReborrowSelf, Share, ShareUniquely};
        let (ty, name) = (&self.binding.ty, self.binding.display_name());
        match mode {
            _ if self.is_in(Key::Clone) => return Ok(()),
            Reborrow | ReborrowSelf => return self.check_not_emptied(),
            Share | ShareUniquely => return Ok(()),
            _ if is_plain_data(ty) || is_known_copy(ty) => return Ok(()),
            _ => {}
        }
        if !matches!(mode, BackupPlaces(_)) && self.widens_capture(&[]) {
            let message = format!(
                "the next attempt needs all of `{name}`, so the returned future would hold fields \
                 that it does not use; bind the fields that it uses with `let`, before the `async` block"
            );
            return Err(Error::new(self.span(), message));
        }
        // A `mut` container can let go of its content through any method.
        let may_be_emptied = self.binding.mutability.is_some()
            && ["", "Option", "Vec"].contains(&&*get_type_name(ty));
        let is_consumed = self.moved().is_some() || self.used.is_assigned || may_be_emptied;
        let is_handle = self.is_guard() || self.owns_any(SENDERS);
        let Some(span) = self.used.released.or((is_handle && is_consumed).then(|| self.span()))
        else {
            return Ok(());
        };
        let mut message = format!(
            "`{name}` cannot be released in the body, because the next attempt needs it; \
             only borrow it, or release it outside a `retrying!` around the step that fails"
        );
        if !self.is_guard() && !self.used.needs_only_owner {
            message += &format!(", or add `clone({name})` if a copy may live until the call ends");
        }
        Err(Error::new(span, message))
    }

    fn check_not_emptied(&self) -> Result<()> {
        let Some(span) = self.used.emptied.filter(|_| !self.is_in(Key::Keep)) else {
            return Ok(());
        };
        let name = self.binding.display_name();
        let message = format!(
            "this takes data out of `{name}`, so the next attempt would run without it; \
             add `clone({name})` to restore `{name}` before each retry, \
             or `keep({name})` to continue with what is left"
        );
        Err(Error::new(span, message))
    }

    /// Whether others may be waiting for its drop, so that `keep` is no advice to give.
    pub fn is_guard(&self) -> bool {
        self.owns_any(GUARDS)
    }

    fn owns_any(&self, type_names: &str) -> bool {
        let ty = &self.binding.ty;
        let is_callback =
            self.bounds().is_some_and(|bounds| bounds.has(&["Fn", "FnMut", "FnOnce"]));
        let is_owned = !is_callback && !is_known_copy(ty) && get_mut_referent(ty).is_none();
        is_owned && mentions(self.binding.declared.to_token_stream(), type_names)
    }
}
