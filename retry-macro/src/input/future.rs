//! Takes apart the body of a function that returns a future, and puts it together again.

use super::bindings::{self, Binding};
use crate::syntax::{
    as_group, find_async_block, get_plain_name, is_ident, is_punct, regroup, reopen, strip_groups,
    with_mut, with_tokens,
};
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Block, Expr, Stmt,
    parse::{Parse, ParseStream, Parser},
};

/// `statements; tail`, where the tail holds `async { statements; attempt }`.
pub struct Future {
    /// Each with its tokens. Those inside the block are the bindings that `#[async_trait]` adds.
    statements: Vec<(Stmt, TokenStream)>,
    /// How many of them come before the block.
    outside: usize,
    tail: Vec<TokenTree>,
    pub attempt: Group,
}

impl Future {
    /// `None` unless the body ends in an `async` block, boxed or not.
    pub fn read(body: &Group) -> Option<Self> {
        let mut tokens = strip_groups(body.stream());
        // The block's own braces may be last, or come just before `.boxed()`.
        let searched = tokens.len().checked_sub(if is_boxed_after(&tokens) { 4 } else { 1 })?;
        let ends_statement = |token: &TokenTree| {
            is_punct(Some(token), ';') || as_group(Some(token), Delimiter::Brace).is_some()
        };
        let start = tokens[..searched].iter().rposition(ends_statement).map_or(0, |end| end + 1);
        let tail = tokens.split_off(start);

        let mut attempt = None;
        replace_block(&tail, &mut |block| attempt.insert(block.clone()).clone())?;
        let mut statements = statements(tokens.into_iter().collect());
        let (outside, mut attempt) = (statements.len(), attempt?);
        if let Some((added, written)) = split_async_trait(&attempt) {
            statements.extend(
                added
                    .into_iter()
                    .map(|statement| (statement.clone(), statement.into_token_stream())),
            );
            attempt = written;
        }
        Some(Self { statements, outside, tail, attempt })
    }

    pub fn add_bindings(&self, bindings: &mut Vec<Binding>) {
        for (index, (statement, _)) in self.statements.iter().enumerate() {
            if let Stmt::Local(local) = statement {
                bindings::add_let(local, index, index < self.outside, bindings);
            }
        }
    }

    pub fn make_mut(&mut self, index: usize, name: &Ident) {
        let tokens = &mut self.statements[index].1;
        if let Some(edited) = with_mut(tokens.clone(), name, false) {
            *tokens = edited;
        }
    }

    /// The statements again, with `first` on top, `setup` after the last of them, and
    /// `retry_loop` in place of the attempt.
    pub fn write(
        &self,
        first: TokenStream,
        setup: TokenStream,
        retry_loop: TokenStream,
    ) -> TokenStream {
        // Leading items stay first, as clippy wants them.
        let is_item = |(statement, _): &&(Stmt, _)| matches!(statement, Stmt::Item(_));
        let items = self.statements[..self.outside].iter().take_while(is_item).count();
        let [items, before, inside] =
            [0..items, items..self.outside, self.outside..self.statements.len()]
                .map(|range| self.statements[range].iter().map(|(_, tokens)| tokens));
        let (outer_setup, inner_setup) = if self.outside == self.statements.len() {
            (Some(setup), None)
        } else {
            (None, Some(setup))
        };
        let content = quote!(#(#inside)* #inner_setup #retry_loop);
        let tail = replace_block(&self.tail, &mut |block| regroup(block, content.clone()));
        quote!(#(#items)* #first #(#before)* #outer_setup #tail)
    }
}

fn is_boxed_after(tokens: &[TokenTree]) -> bool {
    let [.., dot, method, _] = tokens else { return false };
    is_punct(Some(dot), '.')
        && ["boxed", "boxed_local"].iter().any(|name| is_ident(Some(method), name))
}

/// The expression with other braces for its `async` block, or `None` if it has no such block.
fn replace_block(
    tail: &[TokenTree],
    replace: &mut dyn FnMut(&Group) -> Group,
) -> Option<TokenStream> {
    let is_path = |tokens: &[TokenTree]| {
        tokens
            .iter()
            .all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(Some(token), ':'))
    };
    if is_boxed_after(tail) {
        let (future, call) = tail.split_at(tail.len() - 3);
        let future = replace_block(future, replace)?;
        return Some(quote!(#future #(#call)*));
    }
    if let Some((start, _, block)) = find_async_block(tail) {
        let (attrs, block) = (&tail[..start], replace(block));
        let are_attrs = attrs.chunks(2).all(|attr| is_punct(attr.first(), '#'));
        // Always `move`: the loop owns the settings, and the backups.
        return are_attrs
            .then(|| quote_spanned!(tail[start].span()=> #(#attrs)* async move #block));
    }
    let (TokenTree::Group(group), callee) = tail.split_last()? else { return None };
    let is_box_pin = matches!(callee, [.., ty, _, _, function]
        if is_ident(Some(ty), "Box") && is_ident(Some(function), "pin") && is_path(callee));
    if !is_box_pin && (!callee.is_empty() || group.delimiter() == Delimiter::Brace) {
        return None;
    }
    let mut inner = reopen(group.stream());
    if is_punct(inner.last(), ',') {
        inner.pop();
    }
    let group = regroup(group, replace_block(&inner, replace)?);
    Some(quote!(#(#callee)* #group))
}

/// What does not parse is passed on token by token, for rustc to report.
fn statements(tokens: TokenStream) -> Vec<(Stmt, TokenStream)> {
    let opaque = |tokens| (Stmt::Expr(Expr::Verbatim(TokenStream::new()), None), tokens);
    let parse = |input: ParseStream| {
        let mut statements = Vec::new();
        while !input.is_empty() {
            statements.push(match input.fork().parse::<Stmt>() {
                Ok(_) => with_tokens(input, Stmt::parse)?,
                Err(_) => opaque(input.parse::<TokenTree>()?.into()),
            });
        }
        Ok(statements)
    };
    parse.parse2(tokens.clone()).unwrap_or_else(|_| vec![opaque(tokens)])
}

/// Finds the bindings and the written body in what `#[async_trait]` leaves:
///
/// ```text
/// if let Some(__ret) = None::<R> { return __ret; }
/// let __self = self;
/// let x = x;
/// let __ret: R = { body };
/// __ret
/// ```
fn split_async_trait(block: &Group) -> Option<(Vec<Stmt>, Group)> {
    let tokens: Vec<TokenTree> = block.stream().into_iter().collect();
    is_ident(tokens.last(), "__ret").then_some(())?;
    let semicolon = tokens.iter().rposition(|token| is_punct(Some(token), ';'))?;
    let body = as_group(tokens[..semicolon].last(), Delimiter::Brace)?;
    let statements = Block::parse_within.parse2(block.stream()).ok()?;
    let [_, added @ .., Stmt::Local(_), Stmt::Expr(tail, None)] = &statements[..] else {
        return None;
    };
    get_plain_name(tail).map(|_| (added.to_vec(), body.clone()))
}
