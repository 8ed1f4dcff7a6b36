//! The check for an argument that a failed attempt could leave half read or half written.

use crate::capture::{
    mode::{BindingContext, are_non_consuming},
    uses::Part,
};
use crate::{
    args::Key,
    input::Binding,
    syntax::{
        Bounds, code, get_mut_referent, get_type_name, is_known_copy, is_plain_data,
        is_shared_pointer, mentions, parts, strip_type_parens,
    },
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Type, spanned::Spanned};

const RECEIVERS: &str = "Receiver UnboundedReceiver";
const LOCKS: &[&str] = &["Mutex", "RwLock", "RefCell"];

/// How the body reaches a part of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Access {
    Owned,
    /// Through `&mut` or a lock, so that what it does to the part persists.
    Unique,
    Shared,
}

impl Access {
    /// The access to the contents of `ty`.
    fn enter(self, ty: &Type) -> Self {
        match self {
            _ if LOCKS.contains(&&*get_type_name(ty)) => Self::Unique,
            _ if is_known_copy(ty) || is_shared_pointer(ty) => Self::Shared,
            Self::Owned if get_mut_referent(ty).is_some() => Self::Unique,
            same => same,
        }
    }
}

impl BindingContext<'_> {
    /// Statements that compile only if it is no stream. They leave the tag in `__retry_stream`.
    ///
    /// They declare a trait, because only a trait of its own can name the binding in an error.
    pub fn stream_check(&self) -> Option<TokenStream> {
        let (Binding { ty, declared, .. }, private) = (self.binding, self.private());
        let has_shared_copies = is_known_copy(ty) || is_shared_pointer(ty);
        if self.is_in(Key::Keep) || (self.is_in(Key::Clone) && !has_shared_copies) {
            return None;
        }
        let parts = self.used.parts.values().filter(|_| self.may_be_stream(ty));
        let parts: TokenStream = parts.map(|part| self.check_part(part)).collect();
        let is_safe = || (!parts.is_empty()).then(|| code!(#private::Safe::<false>));
        let (name, tag) = (self.binding.display_name(), self.tag().or_else(is_safe)?);
        let message = format!(
            "`{name}` is or holds a stream, which a failed attempt could leave half read or half written"
        );
        let mut fix = String::from("use a buffer instead");
        if !self.is_guard() {
            fix += &format!(", or add `keep({name})` to continue from that position");
        }
        let is_channel = mentions(declared.to_token_stream(), RECEIVERS);
        if !self.is_guard() && !has_shared_copies && !is_channel && !self.binding.is_receiver() {
            fix += &format!(", or `clone({name})` if each copy is independent");
        }
        Some(code! { at self.span() =>
            use #private::{ProbeStream as _, PeelFallback as _};
            #[diagnostic::on_unimplemented(message = #message, label = #fix)]
            trait SafeToRepeat {}
            #[diagnostic::do_not_recommend]
            impl<const REWINDS: bool> SafeToRepeat for #private::Safe<REWINDS> {}
            let __retry_stream = #tag;
            let _: &dyn SafeToRepeat = &__retry_stream;
            #parts
        })
    }

    /// The patterns that bind the part may move the binding, so their branch diverges.
    fn check_part(&self, Part { bindings, place, cfgs }: &Part) -> TokenStream {
        let private = self.args.private(place.span());
        let tag = self.probe_contents(Access::Owned.enter(&self.binding.ty), place);
        code!(at place.span() => #cfgs let __retry_stream = {
            let mut __retry_part = ::core::default::Default::default();
            if false { #bindings __retry_part = #tag; loop {} }
            let _: &dyn SafeToRepeat = &#private::Or::skip_if_reported(__retry_stream, __retry_part);
            #private::Or::or(__retry_stream, __retry_part)
        };)
    }

    /// The tag of what `place` holds inside up to five wrappers, such as `Arc` and `Mutex`.
    fn probe_contents(&self, access: Access, place: &TokenStream) -> TokenStream {
        let (private, access) = (self.private(), format_ident!("{access:?}Access"));
        let contents = code!(#private::probe_contents(#private::#access, &raw const #place));
        code!(#private::probe_type(#contents.peel().peel().peel().peel().peel().get_receiver()).probe_stream())
    }

    /// An expression for the tag of the whole binding, unless its syntax shows that it is no stream.
    fn tag(&self) -> Option<TokenStream> {
        let (Binding { name, ty, declared, by_ref, .. }, private) = (self.binding, self.private());
        let (place, mut tags) = (by_ref.map_or(quote!(#name), |_| quote!(*#name)), Vec::new());
        if !self.binding.is_receiver() {
            if self.may_be_stream(ty) {
                tags.push(code!(at self.span() => #private::probe_type(&#place).probe_stream()));
                tags.push(self.probe_contents(Access::Owned, &place));
            }
            self.collect_nested_tags(declared, Access::Owned, &mut tags);
        }
        let either = |one, other| code!(at self.span() => #private::Or::or(#one, #other));
        tags.into_iter().reduce(either)
    }

    fn may_be_stream(&self, ty: &Type) -> bool {
        let target = if let Type::Reference(reference) = strip_type_parens(ty) {
            strip_type_parens(&reference.elem)
        } else {
            ty
        };
        let is_number = is_known_copy(target) && !matches!(target, Type::Reference(_));
        !(is_plain_data(ty)
            || is_number
            || matches!(target, Type::Slice(_) | Type::Array(_))
            || Bounds::find(target, &self.input.generics)
                .is_some_and(|bounds| are_non_consuming(&bounds)))
    }

    /// Probes the types that `ty` is written in terms of, such as the `R` of `csv::Reader<R>`.
    fn collect_nested_tags(&self, ty: &Type, access: Access, tags: &mut Vec<TokenStream>) {
        const CONTAINERS: &[&str] = &["", "Option", "Vec", "VecDeque", "Box"];
        let (name, private) = (get_type_name(ty), self.private());
        if self.is_stream_by_name(ty, access) {
            return tags.push(code!(()));
        }
        let access = access.enter(ty);
        for part in parts(ty).into_iter().filter(|_| name != "PhantomData") {
            // The `N` of `Buffer<N>` may be a constant, which cannot be probed.
            let is_type = [LOCKS, CONTAINERS].concat().contains(&&*name)
                || get_type_name(part).contains(char::is_lowercase)
                || !matches!(part, Type::Path(_))
                || Bounds::find(part, &self.input.generics).is_some();
            let is_open = access != Access::Shared && get_mut_referent(ty).is_none();
            if is_type && is_open && can_be_named(part) && self.may_be_stream(part) {
                let unique = (access == Access::Unique).then(|| quote!(&mut));
                let probed = code!(at self.span() => #private::never::<&#unique (#part)>());
                tags.push(code!(at self.span() => #private::probe_type(#probed).probe_stream()));
            }
            self.collect_nested_tags(part, access, tags);
        }
    }

    /// For what cannot be probed: traits of other crates, and an `impl Trait` inside another type.
    fn is_stream_by_name(&self, ty: &Type, access: Access) -> bool {
        const TRAITS: &str = "Read BufRead Write AsyncRead AsyncBufRead AsyncWrite AsyncReadExt \
                              AsyncWriteExt Stream Iterator";
        let (name, traits) = (get_type_name(ty), Vec::from_iter(TRAITS.split(' ')));
        let whole = strip_type_parens(
            get_mut_referent(&self.binding.declared).unwrap_or(&self.binding.declared),
        );
        let is_probed = can_be_named(ty) || std::ptr::eq(strip_type_parens(ty), whole);
        let is_one = match Bounds::find(ty, &self.input.generics) {
            Some(bounds) => {
                let rewinds =
                    access == Access::Owned && bounds.has(&["Iterator"]) && bounds.has(&["Clone"]);
                bounds.has(&["Buf", "BufMut"]) || (bounds.has(&traits) && !rewinds && !is_probed)
            }
            // What it wraps may be a buffer, which is no stream by itself.
            None => {
                ["Reader", "Writer"].iter().any(|suffix| name.ends_with(suffix))
                    && !parts(ty).is_empty()
            }
        };
        RECEIVERS.split(' ').any(|receiver| name == receiver)
            || (is_one && access != Access::Shared)
    }
}

fn can_be_named(ty: &Type) -> bool {
    !mentions(ty.to_token_stream(), "impl _")
}
