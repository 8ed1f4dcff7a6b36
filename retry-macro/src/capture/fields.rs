//! Backups of places whose type says whether they need one: fields, and what a pattern may move.

use super::{
    Plan,
    mode::BindingContext,
    uses::{Certainty, Move},
};
use crate::syntax::{code, is_named};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeMap;
use syn::Member;

impl BindingContext<'_> {
    fn get_place(&self, path: &[Member]) -> TokenStream {
        let name = &self.binding.name;
        quote!(#name #(.#path)*)
    }

    /// What the attempt takes in order to move a field. A closure takes the field's owner if it
    /// also uses that, or if that is a `Box`.
    fn get_captured_path<'m>(&self, field: &'m Move) -> &'m [Member] {
        let used = self.used.named.iter().chain(self.used.moves.iter().map(|moved| &moved.path));
        let shortest = used.filter(|path| field.path.starts_with(path)).map(Vec::len).min();
        &field.path[..shortest.filter(|_| !is_named(&self.binding.ty, "Box")).unwrap_or(0)]
    }

    /// An expression for the tag `No` if none of `moves` is really one, and else for whether `taken`
    /// is `Clone`.
    fn probe_backup<'m>(
        &self,
        (owner, taken): (&Ident, &TokenStream),
        moves: impl Iterator<Item = &'m Move>,
    ) -> Option<TokenStream> {
        let (private, probe_clone) = (self.private(), self.probe_clone(taken));
        let is_moved = |moved: &Move| {
            let may_be_behind_pointer =
                moved.certainty == Certainty::Possible && !moved.path.is_empty();
            let owner = if may_be_behind_pointer {
                quote!(#owner)
            } else {
                quote!(#private::TypeOf::new(&()))
            };
            let place = self.get_place(&moved.path);
            code!(at self.span() => #private::probe_place(&#owner, &#place).probe_moved())
        };
        let any = moves.map(is_moved).reduce(|a, b| code!(#private::Or::or(#a, #b)))?;
        Some(code!(at self.span() => ({ use #private::ProbeMoved as _; #any }).and(#probe_clone)))
    }
}

impl Plan {
    pub(super) fn backup_places(&mut self, context: &BindingContext, moves: &[Move]) {
        self.needs_mut.push(context.binding.clone());
        let owner = self.declare_type(context);
        let mut by_place = BTreeMap::<_, Vec<&Move>>::new();
        for moved in moves {
            let taken = context.get_place(context.get_captured_path(moved));
            by_place.entry((taken.to_string(), moved.cfgs.to_string())).or_default().push(moved);
        }
        for (index, moves) in by_place.values().enumerate() {
            let (path, cfgs) = (context.get_captured_path(moves[0]), &moves[0].cfgs);
            let (attrs, backup) =
                (&context.binding.attrs, context.name_local(&format!("backup{index}")));
            let taken = context.get_place(path);

            let definite =
                moves.iter().copied().filter(|moved| moved.certainty == Certainty::Definite);
            if let Some(tag) = context.probe_backup((&owner, &taken), definite) {
                let fix = match moves.iter().all(|moved| moved.path == path) {
                    true => "make it `Clone`, or only borrow it",
                    false => "make it `Clone`, or clone the field that the body takes from it",
                };
                let bound_assertion = context.assert_clone(&tag, path, fix);
                self.bound_assertions.extend(quote!(#cfgs #bound_assertion));
            }
            let tag = context.probe_backup((&owner, &taken), moves.iter().copied());
            self.backups.extend(code!(#attrs #cfgs let mut #backup = #tag.backup(&#taken);));
            let restore = code!(at context.span() => #taken = #backup.take(););
            let restore = context.expand_static_if(quote!(#backup), restore);
            self.restore(context, quote!(#attrs #cfgs #restore));
        }
    }
}
