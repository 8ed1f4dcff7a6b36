//! The state of the walk over a body.

use super::uses::Uses;
use crate::syntax::{code, get_plain_name, strip_parens};
use proc_macro2::{Ident, TokenStream};
use std::collections::BTreeMap;
use syn::{Expr, Member};

/// Visiting an expression uses it as a value. [`Finder::place`] is for the other uses.
pub struct MoveVisitor<'a> {
    pub uses: &'a mut Uses,
    pub has_cfg: bool,
    /// Whether the body's patterns mean the same outside it.
    pub can_copy_patterns: bool,
    pub scope: Scope,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub shadowed: Vec<String>,
    /// The locals that a pattern has taken from a binding.
    pub aliases: BTreeMap<String, Projection>,
    /// Under these the code exists.
    pub cfgs: TokenStream,
    pub is_unsafe: bool,
    pub in_move_capture: bool,
    /// In a macro's own syntax, where what reads like an expression may not be one.
    pub is_in_custom_syntax: bool,
}

/// A value that is, or lies in, the binding `owner`.
#[derive(Clone)]
pub struct Projection {
    pub owner: String,
    /// Statements and an expression that compute it outside the body, where its type is probed.
    pub code: Option<(TokenStream, TokenStream)>,
}

impl Projection {
    pub fn map(self, wrap: impl FnOnce(TokenStream) -> TokenStream) -> Self {
        Self { code: self.code.map(|(bindings, value)| (bindings, wrap(value))), ..self }
    }

    /// An element of it, for `for` and `?`.
    pub fn into_element(self) -> Self {
        self.map(|value| code!(::core::iter::IntoIterator::into_iter(#value).next().unwrap()))
    }
}

/// `x.a.b` as `x` and `[a, b]`.
pub fn as_place(expr: &Expr) -> Option<(&Ident, Vec<Member>)> {
    match strip_parens(expr) {
        Expr::Field(field) => as_place(&field.base).map(|(name, mut path)| {
            path.push(field.member.clone());
            (name, path)
        }),
        expr => Some((get_plain_name(expr)?, Vec::new())),
    }
}
