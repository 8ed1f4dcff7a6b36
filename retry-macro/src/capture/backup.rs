//! Backups: `let backup = clone(&place);` before an attempt, and `place = backup;` after it.

use super::{Plan, mode::BindingContext};
use crate::{
    args::Key,
    input::Binding,
    syntax::{code, get_name, is_known_copy, is_named, is_plain_data, is_shared_pointer, mentions},
};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Member, Type};

impl BindingContext<'_> {
    /// An expression for the tag `Yes` or `NotClone`.
    pub(super) fn probe_clone(&self, place: &TokenStream) -> TokenStream {
        let private = self.private();
        code!(at self.span() => { use #private::ProbeClone as _; #private::probe_type(&#place).probe_clone() })
    }

    /// Runs `statement` if the type of `tag` selects it. The borrow checker knows whether it runs,
    /// for a reason that the core's `StaticBranch` gives.
    pub(super) fn expand_static_if(&self, tag: TokenStream, statement: TokenStream) -> TokenStream {
        let private = self.private();
        code!(at self.span() => {
            let __retry_branch = #private::StaticBranch::new();
            if #tag.is_taken() { __retry_branch.if_yes(); #statement } else { __retry_branch.if_no(); }
            __retry_branch.infer_from(&#tag);
        })
    }

    /// A block that fails to compile if `tag` is `NotClone` for the field at `path`.
    pub(super) fn assert_clone(
        &self,
        tag: &TokenStream,
        path: &[Member],
        fix: &str,
    ) -> TokenStream {
        let (name, private, field) = (&self.binding.name, self.private(), quote!(#(.#path)*));
        let shown = self.binding.display_name() + &field.to_string().replace(' ', "");
        let message =
            format!("each attempt needs its own copy of `{shown}`, and `{{T}}` is not `Clone`");
        code!(at self.span() => {
            #[diagnostic::on_unimplemented(message = #message, label = #fix)]
            trait Repeatable<T> {
                fn check(_: &T, _: &Self) {}
            }
            #[diagnostic::do_not_recommend]
            impl<T> Repeatable<T> for #private::Yes {}
            let __retry_met = #private::Requirement::met((#tag, __retry_stream), &#name #field);
            Repeatable::check(&#name #field, &__retry_met);
        })
    }

    fn fix_for_missing_clone(&self) -> String {
        const BOUND: &str = "add `+ Clone` to its bounds";
        const REBUILD: &str = "make it `Clone`, or take its parts and build it in the body";
        let name = self.binding.display_name();
        let converts = |method: &String| method.starts_with("into_");
        let keep = match self.binding.mutability {
            _ if self.is_guard() => return "take a reference to what it guards instead".into(),
            // A reference cannot be converted, so `keep` would not compile.
            _ if self.used.methods.iter().any(converts) => {
                "convert it once, and put `retrying!` around the step that fails".into()
            }
            Some(_) => format!("add `keep({name})` if its changes should persist"),
            None if self.binding.is_receiver() => "only borrow it and add `keep(self)`".into(),
            None => format!("add `keep({name})` if a reference can replace it"),
        };
        match self.bounds() {
            Some(bounds) if bounds.has(&["IntoIterator"]) => {
                format!("{BOUND}, or collect it first and pass a `Vec`")
            }
            Some(bounds) if bounds.has(&["FnOnce", "AsyncFnOnce"]) => {
                format!("{BOUND}, or make it an `FnMut`")
            }
            Some(bounds) if bounds.has(&["Future", "IntoFuture"]) => {
                "take a closure that makes the future, and call it in the body".into()
            }
            Some(bounds)
                if bounds.has_lifetime() || bounds.has(&["Into"]) || self.is_in(Key::Clone) =>
            {
                BOUND.into()
            }
            Some(_) => format!("{BOUND}, or {keep}"),
            None if self.is_in(Key::Clone) => {
                format!(
                    "{REBUILD}, or remove `clone({name})` and consume a copy from its `try_clone`"
                )
            }
            None if is_named(&self.binding.ty, "Option") => {
                format!("make it `Clone`, or write `{name}.as_ref()` to borrow its content")
            }
            None => format!("{REBUILD}, or {keep}"),
        }
    }
}

impl Plan {
    /// An expression for a clone of the binding, whose type is `ty`.
    fn clone_of(&mut self, context: &BindingContext, ty: &Type) -> TokenStream {
        let name = &context.binding.name;
        if is_plain_data(ty) || is_known_copy(ty) || is_shared_pointer(ty) {
            return code!(at context.span() => ::core::clone::Clone::clone(&#name));
        }
        let tag = context.probe_clone(&quote!(#name));
        self.bound_assertions.extend(context.assert_clone(
            &tag,
            &[],
            &context.fix_for_missing_clone(),
        ));
        code!(at context.span() => #tag.clone_of(&#name))
    }

    pub(super) fn backup(&mut self, context: &BindingContext, ty: &Type) {
        let Binding { name, attrs, .. } = context.binding;
        let (backup, clone) = (context.name_local("backup"), self.clone_of(context, ty));
        self.needs_mut.push(context.binding.clone());
        if !is_plain_data(ty) {
            self.capture_uniquely(context);
        }
        self.backups.extend(code!(#attrs let #backup = #clone;));
        self.restore(context, code!(at context.span() => #attrs { #name = #backup; }));
    }

    /// A backup of what a unique reference points to.
    pub(super) fn backup_referent(&mut self, context: &BindingContext) {
        let (attrs, private) = (&context.binding.attrs, context.private());
        let (backup, unique) = (context.name_local("backup"), self.reborrowed(context));
        let target = code!(at context.span() => #private::Referent);
        self.backups
            .extend(code!(at context.span() => #attrs let #backup = #target::backup(#unique);));
        self.restore_referents
            .extend(code!(at context.span() => #attrs { #target::restore(#unique, #backup); }));
    }

    /// A variable may not be `mut`, so the attempt gets the clone.
    pub(super) fn clone_variable(&mut self, context: &BindingContext) {
        let (name, clone) = (&context.binding.name, self.clone_of(context, &context.binding.ty));
        self.before_attempt.extend(code!(let mut #name = #clone;));
        self.inside_attempt.extend(code!(let _ = &mut #name;));
    }

    pub(super) fn restore(&mut self, context: &BindingContext, statement: TokenStream) {
        let name = get_name(&context.binding.name);
        let mut in_loop = context.args.iter().filter(|arg| arg.is_evaluated_in_loop());
        let is_needed_early = in_loop.any(|arg| mentions(arg.tokens.clone(), &name));
        if is_needed_early { &mut self.before_decision } else { &mut self.before_retry }
            .extend(statement);
    }
}
