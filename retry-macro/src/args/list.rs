//! The arguments that the user gave.

use super::keys::{self, Key, Requirement, ValueKind};
use crate::syntax::{code, get_name, get_plain_name, strip_parens};
use proc_macro2::{Ident, Span, TokenStream};
use syn::{Expr, Pat, spanned::Spanned};

#[derive(Default)]
pub struct Args(pub(super) Vec<Arg>);

pub struct Arg {
    pub key: Key,
    /// The key as it was written.
    pub written: Ident,
    /// The value as it was written. Expansions use this, and not the parsed copy.
    pub tokens: TokenStream,
    pub value: Value,
}

pub enum Value {
    Expr(Box<Expr>),
    Pattern { pattern: Box<Pat>, has_guard: bool },
    Names(Vec<Ident>),
    Path,
}

impl Args {
    pub fn iter(&self) -> impl Iterator<Item = &Arg> {
        self.0.iter()
    }

    pub fn get(&self, key: Key) -> Option<&Arg> {
        self.iter().find(|arg| arg.key == key)
    }

    pub fn has(&self, key: Key) -> bool {
        self.get(key).is_some()
    }

    pub fn find_requiring(&self, requirement: Requirement) -> Option<&Arg> {
        self.iter().find(|arg| arg.key.spec().requirements.contains(&requirement))
    }

    /// The names that follow `key`.
    pub fn names(&self, key: Key) -> &[Ident] {
        match self.get(key) {
            Some(Arg { value: Value::Names(names), .. }) => names,
            _ => &[],
        }
    }

    pub fn lists(&self, key: Key, name: &Ident) -> bool {
        self.names(key).iter().any(|format_list| get_name(format_list) == get_name(name))
    }

    /// The path to `retry-core`, for code whose errors belong at `span`.
    pub fn krate(&self, span: Span) -> TokenStream {
        self.get(Key::Crate)
            .map_or_else(|| code!(at span => ::retry_core), |arg| arg.tokens.clone())
    }

    /// The path to what only expansions call.
    pub fn private(&self, span: Span) -> TokenStream {
        let krate = self.krate(span);
        code!(at span => #krate::__private)
    }
}

impl Arg {
    pub fn kind(&self) -> ValueKind {
        self.key.spec().kind
    }

    pub fn span(&self) -> Span {
        self.tokens.span()
    }

    pub fn is_in_millis(&self) -> bool {
        self.written != self.key.spec().name
    }

    pub fn is_evaluated_in_loop(&self) -> bool {
        let kinds = [ValueKind::Hook, ValueKind::Shared, ValueKind::Pattern, ValueKind::Expression];
        kinds.contains(&self.kind()) && ![Key::Policy, Key::With].contains(&self.key)
    }

    /// The value without its parentheses, if it is an expression.
    pub fn expr(&self) -> Option<&Expr> {
        if let Value::Expr(expr) = &self.value { Some(strip_parens(expr)) } else { None }
    }

    /// The variant of `Jitter`, if this is `jitter` with one of its plain names.
    pub fn jitter_variant(&self) -> Option<&'static str> {
        let name = get_plain_name(self.expr()?).filter(|_| self.key == Key::Jitter)?;
        keys::JITTERS.iter().find(|(known, _)| name == known).map(|(_, variant)| *variant)
    }

    /// The value of a number literal, negated or not.
    pub fn number(&self) -> Option<f64> {
        let (sign, literal) = match self.expr()? {
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
                (-1.0, strip_parens(expr))
            }
            other => (1.0, other),
        };
        let digits = match literal {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(int), .. }) => int.base10_digits(),
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(float), .. }) => float.base10_digits(),
            _ => return None,
        };
        Some(sign * digits.parse::<f64>().ok()?)
    }
}

pub(super) fn format_list<S: AsRef<str>>(names: impl Iterator<Item = S>) -> String {
    names.map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
