//! The two edits of a body, for `self`, which no `let` can shadow. Neither touches a literal, and
//! groups that hold no edit stay whole.

use super::{as_group, code, is_ident, is_punct, regroup, reopen};
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::ToTokens;

/// `self::f(self.0, m!(self))` becomes `self::f(alias.0, m!(alias))`.
pub fn rename_self(tokens: TokenStream, alias: &Ident) -> Option<TokenStream> {
    edit(tokens, true, &|_, this, _| {
        let alias = Ident::new(&alias.to_string(), alias.span().located_at(this.span()));
        Some(alias.into_token_stream())
    })
}

/// `f(self, self.0, m!(self))` becomes `f(&mut *self, self.0, m!(self))`.
pub fn reborrow_self(tokens: TokenStream) -> Option<TokenStream> {
    edit(tokens, false, &|previous, this, next| {
        let is_operand =
            "*&".chars().any(|symbol| is_punct(previous, symbol)) || is_ident(previous, "mut");
        let is_value = next.is_none()
            || ",;".chars().any(|symbol| is_punct(next, symbol))
            || ["as", "else"].iter().any(|keyword| is_ident(next, keyword))
            || as_group(next, Delimiter::Brace).is_some();
        (is_value && !is_operand).then(|| code!(&mut *#this))
    })
}

/// Takes `self` and the tokens on either side of it.
type Change<'a> = &'a dyn Fn(Option<&TokenTree>, &Ident, Option<&TokenTree>) -> Option<TokenStream>;

/// `None` if nothing changed.
fn edit(tokens: TokenStream, in_macros: bool, change: Change) -> Option<TokenStream> {
    let tokens = reopen(tokens);
    let (mut edited, mut has_changed) = (TokenStream::new(), false);
    // In a nested function or a `use`, `self` means something else.
    let mut in_item = false;
    for (index, token) in tokens.iter().enumerate() {
        let (before, next) = (&tokens[..index], tokens.get(index + 1));
        let replacement = match token {
            _ if in_item => {
                let is_last = as_group(Some(token), Delimiter::Brace).is_some();
                in_item = !is_last && !is_punct(Some(token), ';');
                None
            }
            TokenTree::Ident(word) if word == "self" => {
                change(before.last(), word, next).filter(|_| !is_punct(next, ':'))
            }
            TokenTree::Ident(word) => {
                let is_named = matches!(next, Some(TokenTree::Ident(_)));
                in_item = word == "use" || (word == "fn" && is_named);
                None
            }
            TokenTree::Group(group) if in_macros || !ends_in_macro_name(before) => {
                let content = edit(group.stream(), in_macros, change);
                content.map(|content| regroup(group, content).into_token_stream())
            }
            _ => None,
        };
        has_changed |= replacement.is_some();
        edited.extend(replacement.unwrap_or_else(|| token.clone().into()));
    }
    has_changed.then_some(edited)
}

fn ends_in_macro_name(tokens: &[TokenTree]) -> bool {
    let [.., TokenTree::Ident(name), bang] = tokens else { return false };
    is_punct(Some(bang), '!') && !["if", "while", "match", "return"].iter().any(|word| name == word)
}
