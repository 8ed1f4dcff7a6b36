//! Helpers on expressions and patterns.

use super::get_name;
use syn::{Expr, Ident, Pat, PatIdent};

/// The expression inside any parentheses, the invisible ones of `macro_rules!` too.
pub fn strip_parens(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
            strip_parens(expr)
        }
        _ => expr,
    }
}

pub fn get_plain_name(expr: &Expr) -> Option<&Ident> {
    match strip_parens(expr) {
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

/// Calls `found` for each name that the pattern binds. A capitalised name inside a pattern is
/// taken for a constant or a variant, such as `None`.
pub fn for_each_binding(pattern: &Pat, found: &mut dyn FnMut(&PatIdent)) {
    let parts: Vec<&Pat> = match pattern {
        Pat::Ident(binding) => {
            if binding.mutability.is_some()
                || !get_name(&binding.ident).starts_with(char::is_uppercase)
            {
                found(binding);
            }
            binding.subpat.iter().map(|(_, pat)| &**pat).collect()
        }
        Pat::Guard(syn::PatGuard { pat, .. })
        | Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. }) => vec![pat],
        // Every alternative binds the same names.
        Pat::Or(or) => or.cases.first().into_iter().collect(),
        Pat::Slice(syn::PatSlice { elems, .. })
        | Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => elems.iter().collect(),
        Pat::Struct(pattern) => pattern.fields.iter().map(|field| &*field.pat).collect(),
        _ => Vec::new(),
    };
    for part in parts {
        for_each_binding(part, found);
    }
}

/// The `a` of `a.b.c` or `&a.b`.
pub fn get_root_path(expr: &Expr) -> Option<&syn::Path> {
    match strip_parens(expr) {
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Reference(syn::ExprReference { expr: inner, .. }) => get_root_path(inner),
        Expr::Path(path) => Some(&path.path),
        _ => None,
    }
}
