//! Work on raw tokens, which reaches into macro calls and bodies that do not parse.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use syn::{Expr, ext::IdentExt, parse::ParseStream};

/// A span that errors show at `span`, but that is the macro's own: its local names cannot clash
/// with the user's, and lints do not blame the user for it.
pub fn generated_at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// `quote!` with the macro's own hygiene, and optionally a place for errors to point at.
macro_rules! code {
    (at $span:expr => $($tokens:tt)*) => {{
        let span = $crate::syntax::generated_at($span);
        quote::quote_spanned!(span=> $($tokens)*)
    }};
    ($($tokens:tt)*) => {{
        let span = proc_macro2::Span::mixed_site();
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}
pub(crate) use code;

/// The name without any `r#`.
pub fn get_name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub fn is_punct(token: Option<&TokenTree>, symbol: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == symbol)
}

pub fn is_ident(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == word)
}

pub fn as_group(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    match token? {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// Whether the token is `symbol` alone, and not the start of `::` or `..`.
fn is_lone(token: Option<&TokenTree>, symbol: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct))
        if punct.as_char() == symbol && punct.spacing() == Spacing::Alone)
}

/// A group with the delimiters and span of `original`.
pub fn regroup(original: &Group, content: TokenStream) -> Group {
    let mut group = Group::new(original.delimiter(), content);
    group.set_span(original.span());
    group
}

/// The tokens of a stream that will be put together again. Groups inside it stay whole.
///
/// An `$expr` of `macro_rules!` has invisible parentheses, which rustc ignores once they have been
/// taken out of their stream: `$sum * 2` would become `1 + 2 * 2`. So these get real ones.
pub fn reopen(tokens: TokenStream) -> Vec<TokenTree> {
    let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for index in 0..tokens.len() {
        let Some(fragment) = as_group(tokens.get(index), Delimiter::None) else { continue };
        let next = tokens.get(index + 1);
        if syn::parse2(fragment.stream()).is_ok_and(|expr| needs_parentheses(&expr, next)) {
            let mut visible = Group::new(Delimiter::Parenthesis, fragment.stream());
            visible.set_span(generated_at(fragment.span()));
            tokens[index] = visible.into();
        }
    }
    tokens
}

fn needs_parentheses(expr: &Expr, next: Option<&TokenTree>) -> bool {
    match expr {
        Expr::Group(group) => needs_parentheses(&group.expr, next),
        // It may be one end of a range pattern, where parentheses are not allowed.
        Expr::Unary(unary) if matches!(*unary.expr, Expr::Lit(_)) => is_lone(next, '.'),
        // It may be a whole statement or a body.
        Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::Unsafe(_) => {
            "+-*/%&|^<>=".chars().any(|operator| is_punct(next, operator))
        }
        Expr::Assign(_)
        | Expr::Binary(_)
        | Expr::Cast(_)
        | Expr::Closure(_)
        | Expr::Range(_)
        | Expr::RawAddr(_)
        | Expr::Reference(_)
        | Expr::Struct(_)
        | Expr::Unary(_) => true,
        // `$object.field()` would call a method.
        Expr::Field(_) => as_group(next, Delimiter::Parenthesis).is_some(),
        _ => false,
    }
}

/// The tokens inside any parentheses around them all, the invisible ones too.
pub fn strip_groups(tokens: TokenStream) -> Vec<TokenTree> {
    let tokens = reopen(tokens);
    match &tokens[..] {
        [TokenTree::Group(group)]
            if group.delimiter() == Delimiter::None
                || (group.delimiter() == Delimiter::Parenthesis
                    && syn::parse2::<Expr>(group.stream()).is_ok()) =>
        {
            strip_groups(group.stream())
        }
        _ => tokens,
    }
}

/// Parses something, and also gives its tokens as they were.
pub fn with_tokens<T>(
    input: ParseStream,
    parse: impl FnOnce(ParseStream) -> syn::Result<T>,
) -> syn::Result<(T, TokenStream)> {
    let mut cursor = input.cursor();
    let parsed = parse(input)?;
    let mut tokens = Vec::new();
    while let Some((token, next)) = cursor.token_tree().filter(|_| cursor < input.cursor()) {
        tokens.push(token);
        cursor = next;
    }
    Ok((parsed, tokens.into_iter().collect()))
}

/// Calls `found` for each identifier, and each name that a format string may capture.
pub fn for_each_name(tokens: TokenStream, found: &mut impl FnMut(&str)) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => found(ident.to_string().trim_start_matches("r#")),
            TokenTree::Group(group) => for_each_name(group.stream(), found),
            TokenTree::Literal(literal) => captures(&literal.to_string()).for_each(&mut *found),
            TokenTree::Punct(_) => {}
        }
    }
}

/// Whether the tokens hold one of `names`, which spaces separate.
pub fn mentions(tokens: TokenStream, names: &str) -> bool {
    let mut is_mentioned = false;
    for_each_name(tokens, &mut |found| is_mentioned |= names.split(' ').any(|name| name == found));
    is_mentioned
}

/// The names in `{name}` and `{name:?}`.
fn captures(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('{').filter_map(|(brace, _)| {
        let (before, after) = text.split_at(brace + 1);
        let is_escaped = before.bytes().rev().take_while(|byte| *byte == b'{').count() % 2 == 0;
        let end = after.find(|c: char| !c.is_alphanumeric() && c != '_')?;
        (!is_escaped && end > 0 && after[end..].starts_with(['}', ':'])).then(|| &after[..end])
    })
}

/// Puts `mut` before `name` in the pattern that a parameter or a `let` starts with.
pub fn with_mut(tokens: TokenStream, name: &Ident, is_nested: bool) -> Option<TokenStream> {
    let mut tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for index in 0..tokens.len() {
        let (previous, next) = (tokens[..index].last(), tokens.get(index + 1));
        match &tokens[index] {
            // Inside a pattern, `name:` is a field.
            TokenTree::Ident(ident) if ident == name && !(is_nested && is_punct(next, ':')) => {
                tokens.insert(index, Ident::new("mut", generated_at(ident.span())).into());
            }
            TokenTree::Group(group) if !is_punct(previous, '#') => {
                let Some(content) = with_mut(group.stream(), name, true) else { continue };
                tokens[index] = regroup(group, content).into();
            }
            _ => continue,
        }
        return Some(tokens.into_iter().collect());
    }
    None
}

/// If the tokens end in an `async` block: where it starts, whether it is `move`, and its braces.
pub fn find_async_block(tokens: &[TokenTree]) -> Option<(usize, bool, &Group)> {
    let (block, before) = tokens.split_last()?;
    let is_move = is_ident(before.last(), "move");
    let start = before.len().checked_sub(1 + usize::from(is_move))?;
    let block = as_group(Some(block), Delimiter::Brace)?;
    is_ident(tokens.get(start), "async").then_some((start, is_move, block))
}
