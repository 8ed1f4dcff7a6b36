//! Which variables the `move` closure of `retrying!` takes.
//!
//! The hooks run inside the loop, so a `move` around the whole loop would also take the variables
//! that only they name, and a hook would update a copy of a counter.

use crate::{
    args::{Arg, Args, Key, ValueKind},
    capture::{Use, find_free_names},
    syntax::{get_name, get_plain_name, is_ident, mentions, strip_groups},
};
use proc_macro2::{Group, Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

/// `None` if the arguments name no variable that has to stay in place, so that a `move` around the
/// whole loop is exact.
pub fn list_moved_variables(body: &Group, args: &Args, is_async: bool) -> Option<Vec<Ident>> {
    // A future owns its settings, so that it can be spawned.
    let is_moved = |arg: &&Arg| is_async && !is_borrowing_hook(arg);
    let (moved_args, borrowed_args): (Vec<_>, Vec<_>) = args.iter().partition(is_moved);
    let moved_code = moved_args.into_iter().filter_map(get_expression);
    let moved_code = quote!(#body; #(#moved_code;)*);
    let borrowed_code = borrowed_args.into_iter().filter_map(get_expression);

    let moved = find_free_names(moved_code.clone());
    let borrowed = find_free_names(quote!(#(#borrowed_code;)*));
    // A called name is most often a function, which must not keep a future from being `'static`.
    let stays_in_place =
        |(name, used): (&String, &Use)| !(moved.contains_key(name) || (is_async && used.is_called));
    borrowed.iter().any(stays_in_place).then_some(())?;

    // A function can be bound to a variable only once, if it is generic, and only if it is in scope.
    let has_items = mentions(moved_code, "fn use");
    let may_be_function = |used: &Use| used.is_called && (has_items || used.named.len() > 1);
    let is_bound_by_loop =
        |name: &Ident| args.lists(Key::Attempt, name) || args.lists(Key::LastError, name);
    let variables = moved.into_values().filter(|used| !may_be_function(used));
    let variables = variables.filter_map(|used| used.ident);
    Some(variables.filter(|name| get_name(name) != "self" && !is_bound_by_loop(name)).collect())
}

/// Whether the value is a closure without `move`.
fn is_borrowing_hook(arg: &Arg) -> bool {
    let has_move =
        strip_groups(arg.tokens.clone()).iter().take(2).any(|token| is_ident(Some(token), "move"));
    matches!(arg.expr(), Some(Expr::Closure(_))) && !has_move
}

/// The part of an argument that may name variables.
fn get_expression(arg: &Arg) -> Option<TokenStream> {
    let tokens = &arg.tokens;
    match (arg.kind(), arg.expr().and_then(get_plain_name)) {
        (ValueKind::Names | ValueKind::Name | ValueKind::Path, _) => None,
        (ValueKind::Pattern, _) => Some(quote!(match () { #tokens => () })),
        (ValueKind::Hook, Some(callee)) => Some(quote!(#callee())),
        _ => arg.jitter_variant().is_none().then(|| tokens.to_token_stream()),
    }
}
