//! Reads the annotated function, and writes it again. Only its header is parsed.

use super::{
    Input,
    bindings::{self, ASYNC_TRAIT_SELF},
    frame::{Frame, Function},
    future::Future,
};
use crate::syntax::{
    find_returned_trait, get_future_output, is_future_alias, is_named, is_punct, regroup, reopen,
    without_impl_trait,
};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::{
    Attribute, Error, Result, ReturnType, Signature, Token, Type, Visibility,
    parse::{ParseStream, Parser},
    parse_quote,
};

impl Input {
    pub fn parse_function(item: TokenStream) -> Result<Self> {
        let (header, signature, braces) = split(item)?;
        let returned = return_type(&signature)?;
        let (inner_attrs, mut attempt) = split_inner_attrs(&braces);
        let mut bindings = bindings::collect_parameters(&signature);
        let mut outcome = returned.clone();

        // Any other type may be an alias of a future.
        let may_be_future = signature.asyncness.is_none() && !is_named(returned, "Result");
        let future = may_be_future.then(|| Future::read(&attempt)).flatten();
        let output = get_future_output(returned);
        if let Some(future) = &future {
            future.add_bindings(&mut bindings);
            if bindings.iter().any(|binding| binding.name == ASYNC_TRAIT_SELF) {
                bindings.retain(|binding| binding.name != "self");
            }
            attempt = future.attempt.clone();
            outcome = output
                .cloned()
                .unwrap_or_else(|| parse_quote!(<#returned as ::core::future::Future>::Output));
        } else if may_be_future && (output.is_some() || is_future_alias(returned)) {
            return Err(cannot_run_again(&attempt));
        }

        Ok(Self {
            span: signature.ident.span(),
            is_async: signature.asyncness.is_some() || future.is_some(),
            outcome: without_impl_trait(outcome),
            generics: signature.generics,
            bindings,
            attempt,
            frame: Frame::Function(Box::new(Function { header, braces, inner_attrs, future })),
        })
    }
}

fn split(item: TokenStream) -> Result<(Vec<TokenTree>, Signature, Group)> {
    let mut header: Vec<TokenTree> = item.into_iter().collect();
    let last = header.pop();
    let parse_header = |input: ParseStream| {
        Attribute::parse_outer(input)?;
        input.parse::<Visibility>()?;
        input.parse::<Option<Token![default]>>()?;
        input.parse::<Signature>()
    };
    let signature = parse_header.parse2(header.iter().cloned().collect()).map_err(|_| {
        Error::new(
            Span::call_site(),
            "`#[retry]` applies to functions; put it on a function or a method",
        )
    })?;
    match last.and_then(braces) {
        Some(braces) => Ok((header, signature, braces)),
        None => Err(Error::new(
            signature.ident.span(),
            "`#[retry]` needs a body; put it on the implementations of this method",
        )),
    }
}

fn braces(token: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        // A `$body:block` of `macro_rules!`.
        Delimiter::None => braces(group.stream().into_iter().next()?),
        _ => None,
    }
}

fn return_type(signature: &Signature) -> Result<&Type> {
    if let Some(constness) = signature.constness {
        return Err(Error::new(
            constness.span,
            "`#[retry]` sleeps, which a `const fn` cannot; remove `const`",
        ));
    }
    let is_stream =
        |ty| ["Stream", "Iterator"].iter().any(|ending| find_returned_trait(ty, ending).is_some());
    match &signature.output {
        ReturnType::Type(_, ty) if is_stream(ty) => Err(Error::new_spanned(
            ty,
            "`#[retry]` repeats a call, and cannot resume the items that it returns; \
             use `Retry::stream`, or collect them and return a `Result`",
        )),
        ReturnType::Type(_, ty) => Ok(ty),
        ReturnType::Default => Err(Error::new(
            signature.ident.span(),
            "`#[retry]` needs a return type that can fail; return a `Result` or an `Option`",
        )),
    }
}

/// Inner attributes must stay first in the function.
fn split_inner_attrs(body: &Group) -> (TokenStream, Group) {
    if !is_punct(body.stream().into_iter().next().as_ref(), '#') {
        return (TokenStream::new(), body.clone());
    }
    let mut attrs = reopen(body.stream());
    let is_attr =
        |tokens: &&[TokenTree]| is_punct(tokens.first(), '#') && is_punct(tokens.get(1), '!');
    match 3 * attrs.chunks_exact(3).take_while(is_attr).count() {
        0 => (TokenStream::new(), body.clone()),
        length => {
            let attempt = regroup(body, attrs.split_off(length).into_iter().collect());
            (attrs.into_iter().collect(), attempt)
        }
    }
}

fn cannot_run_again(body: &Group) -> Error {
    let message = "`#[retry]` cannot run this future again; end the body in `async move { .. }`, \
                   alone, in `Box::pin(..)` or before `.boxed()`";
    match syn::Block::parse_within.parse2(body.stream()).unwrap_or_default().last() {
        Some(tail) => Error::new_spanned(tail, message),
        None => Error::new(body.span(), message),
    }
}
