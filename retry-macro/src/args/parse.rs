//! Parses `key = value, ..`.

use super::{Arg, Args, KEYS, Value, ValueKind, keys::KeySpec, list::format_list};
use crate::syntax::{reopen, with_tokens};
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{
    Error, Expr, LitStr, Pat, Path, Result, Token,
    ext::IdentExt,
    parse::{ParseStream, Parser},
    token::Paren,
};

impl Args {
    pub fn read(tokens: TokenStream) -> Result<Self> {
        (|input: ParseStream| Self::parse_until(input, |_| false))
            .parse2(reopen(tokens).into_iter().collect())
    }

    /// Also returns the rest, from the start of a closure.
    pub fn read_before_closure(tokens: TokenStream) -> Result<(Self, TokenStream)> {
        let is_closure = |input: ParseStream| !input.peek2(Token![=]) && find_key(input).is_none();
        (|input: ParseStream| Ok((Self::parse_until(input, is_closure)?, input.parse()?)))
            .parse2(reopen(tokens).into_iter().collect())
    }

    fn parse_until(input: ParseStream, is_end: impl Fn(ParseStream) -> bool) -> Result<Self> {
        let mut args = Self::default();
        while !input.is_empty() && !is_end(input) {
            let spec = find_key(input);
            let written = Ident::parse_any(input).map_err(|error| {
                Error::new(error.span(), "expected a named argument, such as `max_retries = 3`")
            })?;
            let spec = spec.ok_or_else(|| unknown(&written))?;
            if let Some(Arg { written: first, .. }) = args.get(spec.key) {
                let message = if *first == written {
                    format!("`{written}` is given twice; keep one")
                } else {
                    format!("`{first}` and `{written}` set the same thing; keep one")
                };
                return Err(Error::new(written.span(), message));
            }

            let has_value = match spec.kind {
                ValueKind::Names => input.peek(Paren),
                _ => {
                    input.parse::<Token![=]>().is_ok()
                        && !input.is_empty()
                        && !input.peek(Token![,])
                }
            };
            if !has_value {
                let message =
                    format!("`{written}` needs a value: write `{}`", usage(&written, spec));
                return Err(Error::new(written.span(), message));
            }
            let (value, tokens) = value(spec.kind, input).map_err(|error| {
                let span = if input.is_empty() { written.span() } else { error.span() };
                Error::new(span, format!("{error}; write `{}`", usage(&written, spec)))
            })?;
            if !input.is_empty() && input.parse::<Token![,]>().is_err() {
                return Err(input.error(format!("expected `,` after the value of `{written}`")));
            }
            args.0.push(Arg { key: spec.key, written, tokens, value });
        }
        Ok(args)
    }
}

fn find_key(input: ParseStream) -> Option<&'static KeySpec> {
    let written = input.cursor().ident()?.0.to_string();
    KEYS.iter().find(|spec| spec.matches_name(&written))
}

fn value(kind: ValueKind, input: ParseStream) -> Result<(Value, TokenStream)> {
    if kind == ValueKind::Path {
        let path = match input.parse::<Option<LitStr>>()? {
            Some(quoted) => quoted.parse_with(Path::parse_mod_style)?,
            None => Path::parse_mod_style(input)?,
        };
        return Ok((Value::Path, path.into_token_stream()));
    }
    with_tokens(input, |input| match kind {
        ValueKind::Names => {
            let names;
            syn::parenthesized!(names in input);
            Ok(Value::Names(
                names.parse_terminated(Ident::parse_any, Token![,])?.into_iter().collect(),
            ))
        }
        ValueKind::Name => Ok(Value::Names(vec![input.parse()?])),
        ValueKind::Pattern => {
            let pattern = Pat::parse_multi_with_leading_vert(input)?.into();
            let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>());
            Ok(Value::Pattern { pattern, has_guard: guard.transpose()?.is_some() })
        }
        _ => Ok(Value::Expr(input.parse()?)),
    })
}

fn usage(written: &Ident, spec: &KeySpec) -> String {
    let value = match spec.kind {
        ValueKind::Names => return format!("{written}(a, b)"),
        ValueKind::Time if written == spec.name => "<a Duration>",
        ValueKind::Count | ValueKind::Time | ValueKind::Seed | ValueKind::Factor => "<number>",
        ValueKind::Jitter => "equal",
        ValueKind::Hook | ValueKind::Shared | ValueKind::Expression => "<expression>",
        ValueKind::Pattern => "<pattern>",
        ValueKind::Name => "<name>",
        ValueKind::Path => "<path>",
    };
    format!("{written} = {value}")
}

fn unknown(key: &Ident) -> Error {
    let names = || KEYS.iter().map(KeySpec::canonical_name);
    let written = key.to_string().to_lowercase();
    // Sharing pairs of letters finds `retries` in `max_retries`; Jaro finds swapped letters.
    let similarity =
        |name: &str| strsim::sorensen_dice(&written, name) + strsim::jaro(&written, name);
    let nearest = names().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    let help = match nearest.filter(|name| similarity(name) >= 1.0) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("the arguments are {}", format_list(names())),
    };
    Error::new(key.span(), format!("unknown argument `{key}`; {help}"))
}
