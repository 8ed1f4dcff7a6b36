//! Reads the closure of `retrying!`. Only its body is kept, so it can lend `&mut` variables to a
//! future, as no real closure can.

use super::{
    Binding, Input,
    frame::{Capture, Frame},
    variables::list_moved_variables,
};
use crate::{
    args::{Args, Key},
    syntax::{
        as_group, code, find_async_block, is_ident, is_punct, strip_groups, without_impl_trait,
    },
};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result, Type, parse_quote};

impl Input {
    pub fn parse_closure(tokens: TokenStream, args: &Args) -> Result<Self> {
        let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
        if is_punct(tokens.last(), ',') {
            tokens.pop();
        }
        let tokens = strip_groups(tokens.into_iter().collect());
        let span = tokens.first().map_or_else(Span::call_site, TokenTree::span);
        let mut rest = &tokens[..];
        let (mut is_async, mut is_move) = (skip(&mut rest, "async"), skip(&mut rest, "move"));
        if !(is_punct(rest.first(), '|') && is_punct(rest.get(1), '|') && rest.len() > 2) {
            let message = "`retrying!` ends in a closure with no parameters, \
                           such as `|| fetch(url)` or `async || fetch(url).await`";
            return Err(Error::new(span, message));
        }
        rest = &rest[2..];

        let mut outcome: Type = parse_quote!(_);
        if let ([_, _, ty @ .., body], true) = (rest, is_punct(rest.first(), '-')) {
            (outcome, rest) = (syn::parse2(quote!(#(#ty)*))?, std::slice::from_ref(body));
        }
        let body = strip_groups(quote!(#(#rest)*));
        let attempt = match (find_async_block(&body), braces(&body)) {
            (Some((0, moves, block)), _) if !is_async => {
                (is_async, is_move) = (true, is_move || moves);
                block.clone()
            }
            // Such as `|| { let url = url.clone(); async move { .. } }`.
            (_, Some(block))
                if !is_async && find_async_block(&strip_groups(block.stream())).is_some() =>
            {
                is_async = true;
                Group::new(
                    Delimiter::Brace,
                    code!({ let __retry_future = #block; __retry_future }.await),
                )
            }
            (_, Some(block)) => block.clone(),
            _ => Group::new(Delimiter::Brace, quote!(#(#rest)*)),
        };
        if let Some(receiver) = args.names(Key::Clone).iter().find(|name| *name == "self") {
            let message = "`retrying!` cannot restore `self`, so the writes of a successful attempt \
                           would be lost; put `#[retry(clone(self))]` on the method, \
                           or call `self.clone()` in the closure";
            return Err(Error::new(receiver.span(), message));
        }
        let capture = match is_move {
            true => list_moved_variables(&attempt, args, is_async)
                .map_or(Capture::MoveAll, Capture::Move),
            false => Capture::Borrow,
        };
        Ok(Self {
            span,
            is_async,
            outcome: without_impl_trait(outcome),
            generics: syn::Generics::default(),
            bindings: args.names(Key::Clone).iter().map(Binding::from_variable).collect(),
            attempt,
            frame: Frame::Closure(capture),
        })
    }
}

fn skip(tokens: &mut &[TokenTree], word: &str) -> bool {
    let is_present = is_ident(tokens.first(), word);
    *tokens = &tokens[is_present.into()..];
    is_present
}

fn braces(tokens: &[TokenTree]) -> Option<&Group> {
    as_group(tokens.first().filter(|_| tokens.len() == 1), Delimiter::Brace)
}
