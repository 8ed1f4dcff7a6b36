//! Evaluates the numbers, `policy` and `with` once per call, and writes the `Policy` that they make.

use crate::{
    args::{Arg, Args, Destination, Key, ValueKind},
    capture::Plan,
    input::Input,
    syntax::{code, generated_at, get_name, mentions},
};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident};

#[derive(Default)]
pub struct Settings {
    /// Statements for the top of the function. From there a `'static` future can take its numbers
    /// from `self`.
    pub early: TokenStream,
    /// Statements that need what a function binds before the future it returns.
    pub late: TokenStream,
    /// A `Policy` or a reference to one, without side effects. Literals stay in it, so a future
    /// does not store them.
    pub policy: TokenStream,
    pub is_policy_of_with: bool,
    values: Vec<(Key, TokenStream)>,
}

impl Settings {
    /// `max_retries = self.retries, base_delay_ms = 5` gives `let n = self.retries;` and
    /// `Policy::new().max_retries(n).base_delay(Duration::from_millis(5))`.
    pub fn new(args: &Args, input: &Input, plan: &Plan) -> Self {
        let krate = args.krate(Span::call_site());
        let mut settings = Self::default();
        let (mut stored, mut overrides) = (None, TokenStream::new());
        for arg in args.iter() {
            let (tokens, span) = (&arg.tokens, arg.span());
            let (krate, private) = (args.krate(span), args.private(span));
            let mut evaluate = |statement| settings.evaluate(arg, input, statement);
            match (arg.key, arg.kind()) {
                (Key::Policy, _)
                    if !input.returns_future() && plan.can_borrow(arg, args, input) =>
                {
                    let local = evaluate(code!(at span => : &#krate::Policy = &#tokens));
                    stored = Some(code!((*#local)));
                }
                (Key::Policy, _) => {
                    let borrow = code!(at span => #private::borrow::<#krate::Policy>);
                    stored = Some(evaluate(code!(at span => = *#borrow(&(#tokens)))));
                }
                (Key::With, _) => settings.bind_with(arg, args, input, plan),
                (
                    key,
                    ValueKind::Count
                    | ValueKind::Seed
                    | ValueKind::Factor
                    | ValueKind::Jitter
                    | ValueKind::Time,
                ) => {
                    let mut value =
                        literal(arg, &krate).unwrap_or_else(|| evaluate(typed(arg, &krate)));
                    if arg.is_in_millis() {
                        value = code!(::core::time::Duration::from_millis(#value));
                    }
                    if key.spec().destination == Destination::Policy {
                        let setter = Ident::new(key.spec().name, Span::call_site());
                        overrides.extend(code!(.#setter(#value)));
                    } else {
                        settings.values.push((key, value));
                    }
                }
                _ => {}
            }
        }
        let has_with = args.has(Key::With);
        settings.is_policy_of_with = has_with && stored.is_none() && overrides.is_empty();
        let stored = stored
            .or_else(|| has_with.then(|| code!((*#krate::__private::get_policy(__retry_with)))));
        settings.policy = match stored {
            Some(stored) if overrides.is_empty() => code!(&#stored),
            Some(stored) => code!(#stored #overrides),
            None => code!(#krate::Policy::new() #overrides),
        };
        settings
    }

    /// Binds `__retry_with` to the `Retry`, or to a clone of it. A temporary does not compile: a
    /// reference that has passed through a function does not keep a temporary alive.
    fn bind_with(&mut self, arg: &Arg, args: &Args, input: &Input, plan: &Plan) {
        let (tokens, span, outcome) = (&arg.tokens, arg.span(), &input.outcome);
        let private = args.private(span);
        let error = (!mentions(outcome.to_token_stream(), "_"))
            .then(|| code!(at span => ::<<#outcome as #private::Outcome>::Error>));
        let mut bind = code!(at span => let __retry_with = #private::with #error(&(#tokens)););
        if input.may_outlive_arguments() || !plan.can_borrow(arg, args, input) {
            let clone = self.evaluate(
                arg,
                input,
                code!(at span => = { #bind ::core::clone::Clone::clone(__retry_with) }),
            );
            bind = code!(at span => let __retry_with = #private::with(&#clone););
        }
        self.late.extend(bind);
    }

    /// The value of a time that is not part of the policy.
    pub fn value(&self, key: Key) -> Option<&TokenStream> {
        self.values.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    /// Adds `let local #definition;`, and returns the local.
    fn evaluate(&mut self, arg: &Arg, input: &Input, definition: TokenStream) -> TokenStream {
        let local = format_ident!("__retry_given_{}", arg.written, span = generated_at(arg.span()));
        let mut lets = input.bindings.iter().filter(|binding| !binding.is_parameter);
        let is_late = lets.any(|binding| mentions(arg.tokens.clone(), &get_name(&binding.name)));
        if is_late { &mut self.late } else { &mut self.early }
            .extend(code!(at arg.span() => let #local #definition;));
        local.into_token_stream()
    }
}

fn literal(arg: &Arg, krate: &TokenStream) -> Option<TokenStream> {
    match arg.kind() {
        ValueKind::Jitter => {
            let variant = Ident::new(arg.jitter_variant()?, Span::call_site());
            Some(code!(#krate::Jitter::#variant))
        }
        ValueKind::Factor => Some(Literal::f64_unsuffixed(arg.number()?).into_token_stream()),
        _ => arg.number().map(|_| arg.tokens.clone()),
    }
}

/// `: Type = value`, so that a wrong type is reported at the value.
fn typed(arg: &Arg, krate: &TokenStream) -> TokenStream {
    let (tokens, span) = (&arg.tokens, arg.span());
    let ty = match arg.kind() {
        ValueKind::Jitter => code!(at span => #krate::Jitter),
        ValueKind::Factor => code!(at span => ::core::primitive::f64),
        ValueKind::Count => code!(at span => ::core::primitive::u32),
        ValueKind::Time if !arg.is_in_millis() && arg.key == Key::Timeout => {
            return code!(at span => = #krate::OptionalDuration::into_option(#tokens));
        }
        ValueKind::Time if !arg.is_in_millis() => code!(at span => ::core::time::Duration),
        _ => code!(at span => ::core::primitive::u64),
    };
    code!(at span => : #ty = #tokens)
}
