//! A `let` in the attempt shadows a binding with a value that the attempt may consume.

use super::{
    Plan,
    mode::{BindingContext, BorrowKind},
};
use crate::{
    input::Binding,
    syntax::{code, get_mut_referent, get_type_argument, is_named, without_impl_trait},
};
use proc_macro2::TokenStream;
use quote::quote;
use syn::Type;

impl Plan {
    /// An expression that borrows the target of a unique reference anew.
    pub(super) fn reborrowed(&mut self, context: &BindingContext) -> TokenStream {
        let Binding { name, ty, by_ref, .. } = context.binding;
        if by_ref.is_some() || get_mut_referent(ty).is_some() {
            return code!(at context.span() => &mut *#name);
        }
        self.needs_mut.push(context.binding.clone());
        match get_type_argument(ty, "Option").and_then(get_mut_referent) {
            // The type lets a `dyn` shorten its lifetime.
            Some(target) => {
                let target = without_impl_trait(target.clone());
                code!(at context.span() => #name.as_mut().map::<&mut #target, _>(|referent| &mut **referent))
            }
            None => code!(at context.span() => ::core::pin::Pin::as_mut(&mut #name)),
        }
    }

    pub(super) fn borrow_generic(&mut self, context: &BindingContext, kind: BorrowKind) {
        let (Binding { name, ty, .. }, private) = (context.binding, context.private());
        let shadow_binding = match (is_named(ty, "Option"), kind) {
            (false, BorrowKind::Shared) => code!(&#name),
            (false, BorrowKind::Unique) => code!(&mut #name),
            (false, BorrowKind::Text) => code!(#private::Text(&mut #name)),
            (true, BorrowKind::Shared) => code!(#name.as_ref()),
            (true, BorrowKind::Unique) => code!(#name.as_mut()),
            (true, BorrowKind::Text) => code!(#name.as_mut().map(#private::Text)),
        };
        if kind != BorrowKind::Shared {
            self.needs_mut.push(context.binding.clone());
        }
        self.shadow(context, shadow_binding);
    }

    /// The attempt gets a copy of a value that is `Copy`, and its changes are written back.
    pub(super) fn borrow_kept(&mut self, context: &BindingContext) {
        let (Binding { name, attrs, mutability, .. }, private) =
            (context.binding, context.private());
        let strategy = match mutability {
            Some(_) => code!(()),
            None => code!(#private::probe_type(&#name).probe_stream()),
        };
        let kept = context.name_local("kept");
        self.needs_mut.push(context.binding.clone());
        self.before_attempt.extend(code! { at context.span() =>
            #attrs let #kept = {
                use #private::{ProbeCopy as _, ProbeStream as _};
                (#private::probe_type(&#name).probe_copy(), #strategy, &mut #name)
            };
            #attrs let #mutability #name = #kept.0.borrow(#kept.1, #kept.2);
        });
        if mutability.is_some() {
            self.inside_attempt.extend(code!(#attrs let _ = &mut #name;));
            let write_back = code!(#kept.0.write_back(#kept.2, #name););
            let write_back = context.expand_static_if(code!(#kept.0), write_back);
            self.after_attempt.extend(quote!(#attrs #write_back));
        }
    }

    /// The attempt gets the `T` as an `impl Into<T>`, so that `name.into()` still knows its type.
    pub(super) fn convert(&mut self, context: &BindingContext, target: &Type) {
        let Binding { name, attrs, ty, .. } = context.binding;
        let apply = |function: TokenStream| match is_named(ty, "Option") {
            true => code!(at context.span() => #name.map(#function)),
            false => code!(at context.span() => #function(#name)),
        };
        let target = without_impl_trait(target.clone());
        let converted = apply(code!(::core::convert::Into::<#target>::into));
        self.before_loop.extend(code!(#attrs let mut #name = #converted;));
        self.backup(context, &target);
        self.needs_mut.retain(|binding| binding.name != *name);

        let private = context.private();
        self.shadow(context, apply(code!(#private::as_impl_into)));
    }

    pub(super) fn shadow(&mut self, context: &BindingContext, shadow_binding: TokenStream) {
        let Binding { name, attrs, by_ref, mutability, .. } = context.binding;
        let (local, mutability) =
            (self.name_in_attempt(context), mutability.filter(|_| by_ref.is_none()));
        // Either of the two may be the one that needs the user's `mut`.
        let [outer, inner] =
            [name, &local].map(|ident| mutability.map(|_| quote!(#attrs let _ = &mut #ident;)));
        self.inside_attempt
            .extend(quote!(#outer #attrs let #mutability #local = #shadow_binding; #inner));
    }
}
