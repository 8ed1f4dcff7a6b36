//! Arranges how each binding reaches an attempt, so that the first gets the original and none
//! sees what an earlier one moved or reassigned.

mod aliases;
mod backup;
mod effects;
mod fields;
pub mod mode;
mod moves;
mod shadow_binding;
pub mod uses;
mod visitor;

use crate::{
    args::{Arg, Args, Key, ValueKind},
    input::{Binding, Input, Origin},
    syntax::{
        code, generated_at, get_mut_referent, get_name, get_root_path, is_known_copy, mentions,
        reborrow_self, regroup, rename_self,
    },
};
use mode::{BindingContext, CaptureMode};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::Result;

pub use {moves::find_free_names, uses::Use};

/// Statements for each position in the loop, in the order in which they run.
#[derive(Default)]
pub struct Plan {
    /// Outside a returned future.
    pub first: TokenStream,
    /// Outside a returned future too, and after the statements that precede it.
    pub setup: TokenStream,
    pub before_loop: TokenStream,
    pub backups: TokenStream,
    /// These three share a scope.
    pub before_attempt: TokenStream,
    pub inside_attempt: TokenStream,
    pub after_attempt: TokenStream,
    /// Restores what the arguments of the attribute name.
    pub before_decision: TokenStream,
    /// Restores what the unique references in `clone` point to, once a retry is certain.
    pub restore_referents: TokenStream,
    /// Restores the rest. A success skips it, and so drops its arguments in their usual order.
    pub before_retry: TokenStream,
    /// The bindings that an attempt or the loop may change.
    changed: Vec<String>,
    /// The assertions about the current binding, for a branch that never runs.
    bound_assertions: TokenStream,
    needs_mut: Vec<Binding>,
    new_attempt: Option<TokenStream>,
}

impl Plan {
    pub fn new(args: &Args, input: &mut Input) -> Result<Self> {
        let (uses, names) = moves::find(input);
        let mut plan = Self::default();
        for (index, binding) in input.bindings.iter().enumerate() {
            if let Some(used) = uses.get(&get_name(&binding.name)) {
                plan.add(&BindingContext { binding, index, used, args, input, names: &names })?;
            }
        }
        plan.needs_mut.dedup_by_key(|binding| (binding.name.clone(), binding.origin));
        plan.needs_mut.iter().for_each(|binding| input.make_mut(binding));
        if let Some(attempt) = plan.new_attempt.take() {
            input.attempt = regroup(&input.attempt, attempt);
        }
        Ok(plan)
    }

    /// Whether `arg` names a place that the loop can borrow from start to end, because neither an
    /// attempt nor a hook can change it.
    pub fn can_borrow(&self, arg: &Arg, args: &Args, input: &Input) -> bool {
        let Some(root) = arg.expr().and_then(get_root_path) else { return false };
        let Some(name) = root.get_ident().map(get_name) else { return true };
        let is_unmentioned = || {
            let hooks = args
                .iter()
                .filter(|arg| arg.is_evaluated_in_loop() && arg.kind() != ValueKind::Shared);
            let mut code = hooks.map(|arg| arg.tokens.clone()).chain([input.attempt.stream()]);
            !code.any(|tokens| mentions(tokens, &name))
        };
        match input.bindings.iter().find(|binding| get_name(&binding.name) == name) {
            // The body may have it under another name.
            _ if self.changed.contains(&name) => false,
            Some(binding) if binding.mutability.is_none() && is_known_copy(&binding.ty) => true,
            _ => is_unmentioned(),
        }
    }

    fn add(&mut self, context: &BindingContext) -> Result<()> {
        use CaptureMode::{BackupReferent, Reborrow, ReborrowSelf};
        let Binding { name, attrs, ty, origin, .. } = context.binding;
        let mode = context.mode();
        context.check_release(&mode)?;
        let is_restored = matches!(mode, Reborrow | ReborrowSelf) && context.is_in(Key::Clone);
        if is_restored || matches!(mode, BackupReferent) {
            self.backup_referent(context);
        }
        match &mode {
            CaptureMode::Share => {}
            CaptureMode::ShareUniquely => self.capture_uniquely(context),
            Reborrow | BackupReferent => {
                let unique = self.reborrowed(context);
                self.shadow(context, unique);
            }
            ReborrowSelf => {
                if context.used.whole().is_some() {
                    self.edit_attempt(context, reborrow_self);
                }
                match get_mut_referent(ty) {
                    Some(_) if context.input.is_async => {
                        self.inside_attempt.extend(quote!(let _ = &mut *#name;));
                    }
                    Some(_) => {}
                    None => self.capture_uniquely(context),
                }
            }
            CaptureMode::Backup => self.backup(context, ty),
            CaptureMode::BackupPlaces(moves) => self.backup_places(context, moves),
            CaptureMode::Borrow(kind) => self.borrow_generic(context, *kind),
            CaptureMode::BorrowKept => self.borrow_kept(context),
            CaptureMode::Convert(target) => self.convert(context, target),
            CaptureMode::CloneVariable => self.clone_variable(context),
        }
        if !matches!(mode, CaptureMode::Share) {
            self.changed.push(get_name(name));
        }

        let (stream, bound_assertions) =
            (context.stream_check(), std::mem::take(&mut self.bound_assertions));
        if stream.is_some() || !bound_assertions.is_empty() {
            let private = context.private();
            let stream = stream.unwrap_or(code!(let __retry_stream = #private::Safe::<false>;));
            // A `let` may learn its type only from the attempt.
            let (slot, rebind) = match (mode, origin) {
                (CaptureMode::Convert(_), _) => (&mut self.before_retry, None),
                (_, Origin::Let(_)) => {
                    let ty = self.declare_type(context);
                    let rebind = code!(let mut #name = #ty.get_value(); let _ = &mut #name;);
                    (&mut self.before_retry, Some(rebind))
                }
                _ => (&mut self.first, None),
            };
            slot.extend(code!(#attrs if false { #rebind #stream #bound_assertions }));
        }
        Ok(())
    }

    /// A local that has the binding's type. A returned future that named the binding in order to
    /// probe that type would capture all of it.
    fn declare_type(&mut self, context: &BindingContext) -> Ident {
        let (Binding { name, attrs, .. }, private) = (context.binding, context.private());
        let local = context.name_local("type");
        self.setup.extend(code!(#attrs let #local = #private::TypeOf::new(&#name);));
        local
    }

    /// An `async` block that captured it by `&` would be `Send` only if it were `Sync`.
    fn capture_uniquely(&mut self, context: &BindingContext) {
        let Binding { name, attrs, .. } = context.binding;
        if context.input.is_async {
            self.needs_mut.push(context.binding.clone());
            self.inside_attempt.extend(quote!(#attrs let _ = &mut #name;));
        }
    }

    /// The name of the shadow binding in the attempt. No `let` can shadow `self`.
    fn name_in_attempt(&mut self, context: &BindingContext) -> Ident {
        let name = &context.binding.name;
        if name != "self" {
            return name.clone();
        }
        let alias = Ident::new("this", generated_at(Span::call_site()));
        self.edit_attempt(context, |attempt| rename_self(attempt, &alias));
        alias
    }

    fn edit_attempt(
        &mut self,
        context: &BindingContext,
        edit: impl FnOnce(TokenStream) -> Option<TokenStream>,
    ) {
        let attempt = self.new_attempt.clone().unwrap_or_else(|| context.input.attempt.stream());
        self.new_attempt = edit(attempt).or(self.new_attempt.take());
    }
}
