//! Follows a binding through the patterns of the body, so that the checks see its parts.

use super::{
    uses::{Certainty, Part, Use, may_consume_receiver},
    visitor::{MoveVisitor, Projection, as_place},
};
use crate::syntax::{code, for_each_binding, get_name, strip_parens};
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, Pat};

impl MoveVisitor<'_> {
    pub fn project(&self, expr: &Expr) -> Option<Projection> {
        Some(match strip_parens(expr) {
            Expr::Field(syn::ExprField { base, member, .. }) => {
                self.project(base)?.map(|value| code!((#value).#member))
            }
            Expr::Reference(syn::ExprReference { mutability, expr, .. }) => {
                self.project(expr)?.map(|value| code!(&#mutability #value))
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => {
                self.project(expr)?.map(|value| code!(*#value))
            }
            Expr::Try(question) => self.project(&question.expr)?.into_element(),
            Expr::MethodCall(syn::ExprMethodCall { receiver, method, .. }) => {
                let (receiver, name) = (self.project(receiver)?, method.to_string());
                if ["as_mut", "iter_mut", "unwrap"].contains(&&*name) {
                    return Some(receiver.map(|value| code!((#value).#method())));
                }
                let consumes = may_consume_receiver(&name) == Some(Certainty::Definite);
                (consumes || ["enumerate", "expect"].contains(&&*name)).then_some(())?;
                Projection { code: None, ..receiver }
            }
            expr => {
                let name = get_name(as_place(expr)?.0);
                let code = Some((TokenStream::new(), expr.to_token_stream()));
                let alias = self.scope.aliases.get(&name).cloned();
                alias.or(self.is_visible(&name).then_some(Projection { owner: name, code }))?
            }
        })
    }

    pub fn get_owner(&mut self, expr: &Expr) -> Option<&mut Use> {
        self.uses.get_mut(&self.project(expr)?.owner)
    }

    /// Brings the names of `pattern` into scope. `matched` is the value that it takes apart.
    pub fn bind(&mut self, pattern: &Pat, matched: Option<Projection>) {
        let pattern = if let Pat::Guard(expand_std_check) = pattern {
            &expand_std_check.pat
        } else {
            pattern
        };
        let (mut names, mut borrows) = (Vec::new(), TokenStream::new());
        for_each_binding(pattern, &mut |syn::PatIdent { ident, by_ref, mutability, .. }| {
            let mutability = mutability.filter(|_| by_ref.is_none());
            // These keep the copy of the pattern free of `unused` warnings.
            borrows.extend(code!(let _ = &#mutability #ident;));
            names.push(ident.clone());
        });
        let whole = if let Pat::Or(_) = pattern { code!((#pattern)) } else { code!(#pattern) };
        for ident in names {
            let name = get_name(&ident);
            self.scope.aliases.remove(&name);
            self.scope.shadowed.extend(self.is_visible(&name).then(|| name.clone()));
            let Some(Projection { owner, code }) = matched.clone() else { continue };
            let code = code.filter(|_| self.can_copy_patterns).map(|(bindings, value)| {
                (code!(#bindings let #whole = #value else { loop {} }; #borrows), code!(#ident))
            });
            self.scope.aliases.insert(name, Projection { owner, code });
        }
    }

    /// Records `place` for the stream check, unless it is a whole binding.
    pub fn record_part(&mut self, place: &Expr) {
        let Some(Projection { owner, code: Some((bindings, _)) }) = self.project(place) else {
            return;
        };
        // Only an `unsafe` block may name the field of a union.
        if !self.scope.is_unsafe
            && (!bindings.is_empty() || matches!(strip_parens(place), Expr::Field(_)))
        {
            let (place, cfgs) = (place.to_token_stream(), self.scope.cfgs.clone());
            let parts = &mut self.uses.entry(owner).or_default().parts;
            parts.entry(format!("{cfgs}{bindings}{place}")).or_insert(Part {
                bindings,
                place,
                cfgs,
            });
        }
    }
}
