//! Finds mistakes in the arguments, alone and against the function.

use super::{Arg, Args, Key, Requirement, Value, ValueKind, keys::JITTERS, list::format_list};
use crate::{
    input::{Binding, Input},
    syntax::{ends_with, get_name, get_plain_name, is_named, strip_parens},
};
use quote::ToTokens;
use syn::{Error, Expr, ExprLit, Lit, Pat, Result, Stmt};

pub fn check(args: &Args, input: &Input) -> Result<()> {
    for arg in args.iter() {
        match (arg.kind(), &arg.value) {
            (ValueKind::Count | ValueKind::Time | ValueKind::Seed | ValueKind::Factor, _) => {
                check_number(arg)?
            }
            (ValueKind::Jitter, _) => check_jitter(arg, input)?,
            (ValueKind::Hook, _) => check_not_async(arg)?,
            (ValueKind::Shared, _) => check_not_temporary(arg)?,
            (ValueKind::Name, Value::Names(names)) => check_no_shadowing(arg, &names[0], input)?,
            (ValueKind::Names, Value::Names(names)) => {
                names.iter().try_for_each(|name| check_is_argument(arg, name, input))?;
            }
            (_, Value::Pattern { pattern, has_guard: false }) => check_not_catch_all(pattern)?,
            _ => {}
        }
        arg.key
            .spec()
            .requirements
            .iter()
            .try_for_each(|requirement| check_requirements(arg, *requirement, args, input))?;
    }
    check_combinations(args)
}

fn fail(span: impl ToTokens, message: impl std::fmt::Display) -> Result<()> {
    Err(Error::new_spanned(span, message))
}

fn check_number(arg: &Arg) -> Result<()> {
    let name = &arg.written;
    let literal = match arg.expr() {
        Some(Expr::Lit(ExprLit { lit, .. })) => Some(lit),
        _ => None,
    };
    let (rule, is_valid) = match (arg.kind(), arg.number()) {
        (_, None) if literal.is_none() => return Ok(()),
        (ValueKind::Time, _) if !arg.is_in_millis() => {
            let message =
                format!("`{name}` takes a `Duration`; for milliseconds, write `{name}_ms`");
            return fail(&arg.tokens, message);
        }
        (ValueKind::Factor, number) => (
            "a number of at least 1; 1 keeps the delay constant",
            number.is_some_and(|n| (1.0..=f64::MAX).contains(&n)),
        ),
        _ if arg.key == Key::MaxAttempts => (
            "an integer from 1 to `u32::MAX`; it counts the first call too",
            is_integer::<std::num::NonZeroU32>(literal, "u32"),
        ),
        (ValueKind::Count, _) => {
            ("an integer from 0 to `u32::MAX`", is_integer::<u32>(literal, "u32"))
        }
        (ValueKind::Time, _) => (
            "an integer number of milliseconds from 0 to `u64::MAX`",
            is_integer::<u64>(literal, "u64"),
        ),
        _ => ("an integer from 0 to `u64::MAX`", is_integer::<u64>(literal, "u64")),
    };
    if is_valid { Ok(()) } else { fail(&arg.tokens, format!("`{name}` must be {rule}")) }
}

fn is_integer<N: std::str::FromStr>(literal: Option<&Lit>, suffix: &str) -> bool {
    let Some(Lit::Int(int)) = literal else { return false };
    ["", suffix].contains(&int.suffix()) && int.base10_digits().parse::<N>().is_ok()
}

/// Beside the five names, `jitter` takes any expression that is not an evident misspelling.
fn check_jitter(arg: &Arg, input: &Input) -> Result<()> {
    let is_misspelled = match arg.expr().and_then(get_plain_name).map(get_name) {
        Some(name) => name != name.to_uppercase() && !input.may_name(&name),
        None => matches!(arg.expr(), Some(Expr::Lit(_))),
    };
    if is_misspelled && arg.jitter_variant().is_none() {
        let names = format_list(JITTERS.iter().map(|(name, _)| name));
        let message = format!("unknown `jitter`; write one of {names}, or a `Jitter` value");
        return fail(&arg.tokens, message);
    }
    Ok(())
}

fn check_not_async(arg: &Arg) -> Result<()> {
    fn is_async(expr: &Expr) -> bool {
        match strip_parens(expr) {
            Expr::Async(_) => true,
            Expr::Closure(closure) => closure.asyncness.is_some() || is_async(&closure.body),
            Expr::Block(block) => {
                matches!(block.block.stmts.last(), Some(Stmt::Expr(tail, None)) if is_async(tail))
            }
            _ => false,
        }
    }
    if arg.expr().is_some_and(is_async) {
        let fix = match arg.key {
            Key::OrElse | Key::UntilElse | Key::OnGiveUp => {
                "to await something after the last attempt, match on the call's result in its caller"
            }
            _ => {
                "to await something between attempts, \
                 add `last_error = name` and do it at the start of the body"
            }
        };
        return fail(&arg.tokens, format!("`{}` cannot be async; {fix}", arg.written));
    }
    Ok(())
}

/// The expansion rejects every temporary. This gives the most common one a better message.
fn check_not_temporary(arg: &Arg) -> Result<()> {
    fn is_constructor(expr: &Expr) -> bool {
        match strip_parens(expr) {
            Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: inner, .. }) => {
                is_constructor(inner)
            }
            Expr::Call(call) => matches!(strip_parens(&call.func), Expr::Path(callee)
                if callee.path.segments.len() > 1
                    && ["new", "failure_rate"].iter().any(|name| ends_with(&callee.path, name))),
            _ => false,
        }
    }
    if arg.expr().is_some_and(is_constructor) {
        let message = format!(
            "`{}` is a temporary that is constructed on every use, so calls would not share its state; \
             store it in a `static` or a struct field",
            arg.written
        );
        return fail(&arg.tokens, message);
    }
    Ok(())
}

fn check_not_catch_all(pattern: &Pat) -> Result<()> {
    match pattern {
        Pat::Or(or) => or.cases.iter().try_for_each(check_not_catch_all),
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Ident(syn::PatIdent { subpat: Some((_, pat)), .. }) => check_not_catch_all(pat),
        Pat::Ident(syn::PatIdent { ident, .. }) => fail(
            pattern,
            format!(
                "a bare name in `on` matches every error; \
                 write a path such as `Error::{ident}`, or add an `if` guard"
            ),
        ),
        Pat::Wild(_) => fail(
            pattern,
            "`_` in `on` matches every error; name the errors to retry, or remove `on`",
        ),
        _ => Ok(()),
    }
}

fn check_no_shadowing(
    Arg { written: key, .. }: &Arg,
    name: &syn::Ident,
    input: &Input,
) -> Result<()> {
    if input.binds(&get_name(name)) {
        let message =
            format!("`{key} = {name}` would hide the argument `{name}`; pick another name");
        return fail(name, message);
    }
    Ok(())
}

fn check_is_argument(
    Arg { written: key, .. }: &Arg,
    name: &syn::Ident,
    input: &Input,
) -> Result<()> {
    // Two of one spelling come from different macros, unless `#[cfg]` selects between them.
    let is_match = |binding: &&Binding| binding.attrs.is_empty() && binding.name == *name;
    if !input.is_closure() && input.bindings.iter().filter(is_match).count() > 1 {
        return fail(
            name,
            format!("`{key}` names `{name}`, and two arguments have that name; rename one"),
        );
    }
    if input.may_name(&get_name(name)) {
        return Ok(());
    }
    let known = format_list(input.bindings.iter().map(|binding| binding.display_name()));
    let help = if known.is_empty() {
        "this function has none".into()
    } else {
        format!("it takes {known}")
    };
    fail(name, format!("`{key}` names `{name}`, which is not an argument; {help}"))
}

fn check_requirements(
    arg: &Arg,
    requirement: Requirement,
    args: &Args,
    input: &Input,
) -> Result<()> {
    let key = &arg.written;
    let message = match requirement {
        Requirement::Async if !input.is_async => format!(
            "`{key}` cannot interrupt a sync function; \
             make it `async`, or set a timeout on the call inside it"
        ),
        Requirement::Error if is_named(&input.outcome, "Option") => format!(
            "`{key}` needs an error, and an `Option` has none; return a `Result`, or remove `{key}`"
        ),
        Requirement::OneOf(others) if !others.iter().any(|other| args.has(*other)) => format!(
            "`{key}` is never used without `{}`; add that, or remove this",
            others[0].spec().canonical_name()
        ),
        // Only the core knows whether it has `std`, so the expansion asks it.
        _ => return Ok(()),
    };
    fail(key, message)
}

fn check_combinations(args: &Args) -> Result<()> {
    if let (true, Some(arg)) = (args.has(Key::MaxRetries), args.get(Key::MaxAttempts)) {
        let message = "`max_attempts` is `max_retries` plus the first call; keep one of the two";
        return fail(&arg.written, message);
    }
    if let (Some(base), Some(cap)) = (args.get(Key::BaseDelay), args.get(Key::MaxDelay)) {
        if base.number().zip(cap.number()).is_some_and(|(base, cap)| cap < base) {
            let message =
                "`max_delay_ms` is below `base_delay_ms`; raise the cap, or lower the base";
            return fail(&cap.tokens, message);
        }
    }
    if let Some(name) =
        args.names(Key::LastError).iter().find(|name| args.lists(Key::Attempt, name))
    {
        return fail(name, format!("`attempt` and `last_error` both bind `{name}`; rename one"));
    }
    match args.names(Key::Keep).iter().find(|name| args.lists(Key::Clone, name)) {
        Some(name) => {
            fail(name, format!("`{name}` is in both `clone` and `keep`; remove it from one"))
        }
        None => Ok(()),
    }
}
