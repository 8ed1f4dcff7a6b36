//! The rules: how a binding reaches an attempt, from its written type and its use.

use super::uses::{Certainty, Move, Use, may_consume_receiver};
use crate::{
    args::{Args, Key},
    input::{Binding, Input, Origin},
    syntax::{
        Bounds, ends_with, generated_at, get_last_name, get_mut_referent, get_type_argument,
        get_type_name, is_known_copy, is_named, is_plain_data, is_shared_pointer,
        list_type_arguments, mentions,
    },
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::collections::BTreeSet;
use syn::{Member, Type};

pub enum CaptureMode<'a> {
    /// The attempt uses it where it is.
    Share,
    /// The same, through `&mut`, so that a future needs no `Sync` of it to be `Send`.
    ShareUniquely,
    /// `&mut T`, `Pin<&mut T>` and `Option<&mut T>`.
    Reborrow,
    /// `&mut self`, which a closure reborrows by itself unless it is used whole.
    ReborrowSelf,
    /// A `ref mut` binding of an owned value, which is restored before a retry.
    BackupReferent,
    Backup,
    /// A backup of each place that an attempt may move out of, unless its type rules that out.
    BackupPlaces(Vec<Move>),
    /// The attempt gets a reference to a generic value, or to the one in an `Option`.
    Borrow(BorrowKind),
    /// The attempt gets the kind of reference that suits the type of a kept value.
    BorrowKept,
    /// `impl Into<T>` becomes a `T`, which gets a backup.
    Convert(&'a Type),
    /// A variable in the `clone(..)` of `retrying!`, which may not be assigned to.
    CloneVariable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BorrowKind {
    Shared,
    Unique,
    Text,
}

/// The traits that `&T` has whenever `T` does. `&mut T` has the first list too.
const FORWARDED: &[&str] = &["AsRef", "Debug", "Display", "Serialize", "Hash", "Eq", "PartialEq"];
const FORWARDED_IF_SHARED: &[&str] = &["Fn", "AsyncFn", "ToSocketAddrs", "ToString"];

/// Whether the bounds say all that can be done with a value, and none of it uses the value up.
pub fn are_non_consuming(bounds: &Bounds) -> bool {
    bounds.has_only(&[FORWARDED, FORWARDED_IF_SHARED, &["Clone", "Copy", "FnMut", "Into"]].concat())
}

pub struct BindingContext<'a> {
    pub binding: &'a Binding,
    /// Its index among the bindings.
    pub index: usize,
    pub used: &'a Use,
    pub args: &'a Args,
    pub input: &'a Input,
    /// Every name in the attempt.
    pub names: &'a BTreeSet<String>,
}

impl<'a> BindingContext<'a> {
    pub fn mode(&self) -> CaptureMode<'a> {
        let Binding { name, ty, by_ref, .. } = self.binding;
        let is_mut = self.binding.mutability.is_some();
        let (is_kept, is_cloned) = (self.is_in(Key::Keep), self.is_in(Key::Clone));
        let moved = self.moved();

        if matches!(self.binding.origin, Origin::Outside) {
            return CaptureMode::CloneVariable;
        }
        if by_ref.is_some() {
            return if is_mut && !is_kept {
                CaptureMode::BackupReferent
            } else {
                CaptureMode::Share
            };
        }
        let is_unique = |ty| get_mut_referent(ty).is_some();
        if is_unique(ty)
            || ["Pin", "Option"]
                .iter()
                .any(|wrapper| get_type_argument(ty, wrapper).is_some_and(is_unique))
        {
            return self.select_reference_mode();
        }
        if is_known_copy(ty) {
            return if is_mut && !is_kept { CaptureMode::Backup } else { CaptureMode::Share };
        }
        if is_cloned {
            return CaptureMode::Backup;
        }
        if self.is_fn_mut() {
            return if moved.is_some() {
                CaptureMode::Borrow(BorrowKind::Unique)
            } else {
                self.select_unmoved_mode()
            };
        }
        if is_kept {
            return if self.is_passed_on() && name != "self" {
                CaptureMode::BorrowKept
            } else {
                self.select_unmoved_mode()
            };
        }
        if let Some(shadow_binding) = self.shadow_binding().filter(|_| moved.is_some() || is_mut) {
            return shadow_binding;
        }
        if is_mut || moved == Some(Certainty::Definite) {
            return CaptureMode::Backup;
        }
        let mut moves = self.used.moves.clone();
        moves.extend(moved.map(|certainty| Move { path: Vec::new(), certainty, cfgs: quote!() }));
        moves.retain(|moved| !self.widens_capture(&moved.path));
        if moves.is_empty() || (moved.is_none() && is_shared_pointer(ty)) {
            return self.select_unmoved_mode();
        }
        CaptureMode::BackupPlaces(moves)
    }

    fn select_reference_mode(&self) -> CaptureMode<'a> {
        let is_mut = self.binding.mutability.is_some();
        // The methods of a `Pin` mostly consume it.
        let may_be_consumed = get_mut_referent(&self.binding.ty).is_none()
            && (self.moved().is_some() || !self.used.methods.is_empty());
        let needs_alias = is_mut || self.used.is_captured || may_be_consumed;
        match self.binding.name == "self" && !needs_alias {
            _ if is_mut && self.is_in(Key::Keep) => CaptureMode::Share,
            true => CaptureMode::ReborrowSelf,
            false => CaptureMode::Reborrow,
        }
    }

    pub fn span(&self) -> Span {
        self.binding.name.span()
    }

    pub fn private(&self) -> TokenStream {
        self.args.private(self.span())
    }

    /// The name of a generated local. Two bindings may have one spelling, so it holds the index.
    pub fn name_local(&self, role: &str) -> Ident {
        format_ident!("__retry_{role}_{}", self.index, span = generated_at(self.span()))
    }

    /// Whether a returned future would capture more than the plain one if it held `path`.
    pub fn widens_capture(&self, path: &[Member]) -> bool {
        let ty = &self.binding.ty;
        let is_indivisible = is_plain_data(ty) || is_shared_pointer(ty) || is_named(ty, "Box");
        let is_named = self.used.named.iter().any(|named| path.starts_with(named));
        self.input.may_outlive_arguments() && !is_indivisible && !is_named
    }

    pub fn is_in(&self, key: Key) -> bool {
        self.args.lists(key, &self.binding.name)
    }

    /// Those of its type, or of the type in its `Option`.
    pub fn bounds(&self) -> Option<Bounds<'a>> {
        Bounds::find(self.content(), &self.input.generics)
    }

    fn content(&self) -> &'a Type {
        get_type_argument(&self.binding.ty, "Option").unwrap_or(&self.binding.ty)
    }

    fn select_unmoved_mode(&self) -> CaptureMode<'a> {
        let ty = &self.binding.ty;
        let may_lack_sync = !is_plain_data(ty)
            && !matches!(ty, Type::Infer(_))
            && !self.input.may_outlive_arguments();
        if self.input.is_async
            && (may_lack_sync || self.is_in(Key::Keep))
            && !self.widens_capture(&[])
        {
            CaptureMode::ShareUniquely
        } else {
            CaptureMode::Share
        }
    }

    /// Whether the whole is moved, by a method or a call too.
    pub fn moved(&self) -> Option<Certainty> {
        let (ty, bounds) = (&self.binding.ty, Bounds::find(&self.binding.ty, &self.input.generics));
        let is_iterator = bounds
            .iter()
            .flat_map(Bounds::traits)
            .any(|path| get_last_name(path).ends_with("Iterator"));
        let by_method =
            self.used.methods.iter().filter_map(|method| match may_consume_receiver(method) {
                Some(_) if ["Option", "Result"].contains(&&*get_type_name(ty)) => {
                    Some(Certainty::Definite)
                }
                None if is_iterator => Some(Certainty::Possible),
                certainty => certainty,
            });
        let callee = get_type_argument(ty, "Box")
            .and_then(|boxed| Bounds::find(boxed, &self.input.generics))
            .or(bounds);
        let runs_once = callee.is_some_and(|bounds| bounds.has(&["FnOnce", "AsyncFnOnce"]));
        let by_call = (self.used.is_called && runs_once).then_some(Certainty::Definite);
        by_method.max().max(by_call).max(self.used.whole())
    }

    /// A match is left out, because one on a reference would bind other types. So is what is
    /// assigned to, which has to keep its type.
    fn is_passed_on(&self) -> bool {
        const ON_STREAMS: &[&str] =
            &["bytes", "count", "last", "lines", "max", "min", "split", "take"];
        let consumes = |method: &String| {
            may_consume_receiver(method).is_some()
                || (ON_STREAMS.contains(&&**method) && self.binding.mutability.is_none())
        };
        let is_generic = Bounds::find(&self.binding.ty, &self.input.generics).is_some();
        let is_moved =
            self.moved().is_some_and(|certainty| certainty == Certainty::Definite || is_generic);
        !self.used.is_assigned && (is_moved || self.used.methods.iter().any(consumes))
    }

    /// A bound on the `impl` block does not show, but only an `FnMut` needs `mut` to be called.
    fn is_fn_mut(&self) -> bool {
        let callee = get_type_argument(self.content(), "Box").unwrap_or(self.content());
        let replaces = |method: &String| ["insert", "replace", "take"].contains(&&**method);
        match Bounds::find(callee, &self.input.generics) {
            // Only the state of the callable carries over, and not another callable.
            _ if self.used.is_assigned || self.used.methods.iter().any(replaces) => false,
            _ if is_shared_pointer(callee) || matches!(callee, Type::FnPtr(_)) => false,
            Some(bounds) if bounds.has(&["FnMut", "AsyncFnMut"]) => true,
            Some(bounds) if bounds.has(&["Fn", "AsyncFn", "FnOnce", "AsyncFnOnce"]) => false,
            _ => self.used.is_called && self.binding.mutability.is_some(),
        }
    }

    /// What can replace a generic value that cannot be cloned.
    fn shadow_binding(&self) -> Option<CaptureMode<'a>> {
        let bounds = self.bounds()?;
        let parameter = get_type_name(self.content());
        let is_named_in_code = self.names.contains(&parameter)
            || mentions(self.input.outcome.to_token_stream(), &parameter);
        if is_named_in_code || bounds.has(&["Clone", "Copy"]) {
            return None;
        }
        // With another bound, such as `Debug`, the body could tell that it was converted.
        let conversions: Vec<_> = bounds.traits().filter(|path| ends_with(path, "Into")).collect();
        if let ([into], true) = (&conversions[..], bounds.has_only(&["Into"])) {
            return list_type_arguments(into).next().map(CaptureMode::Convert);
        }
        let is_forwarded = bounds.has_only(&[FORWARDED, FORWARDED_IF_SHARED].concat());
        if !is_forwarded || bounds.has_lifetime() || bounds.has_only(&[]) {
            return None;
        }
        Some(CaptureMode::Borrow(
            if bounds.has(&["ToString"]) && bounds.has_only(&["ToString", "Debug"]) {
                BorrowKind::Text
            } else if bounds.has(&["Send"]) && !bounds.has(&["Sync"]) && bounds.has_only(FORWARDED)
            {
                // `&T` would not be `Send`.
                BorrowKind::Unique
            } else {
                BorrowKind::Shared
            },
        ))
    }
}
