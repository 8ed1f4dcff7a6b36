//! The call of the core's decision, and what the loop returns.

use super::{Template, expand_callback, expand_option};
use crate::{
    args::{Arg, Destination, KEYS, Key, Requirement, Value},
    syntax::{code, generated_at},
};
use proc_macro2::{Ident, Span, TokenStream};
use std::collections::BTreeMap;
use syn::{Lit, Pat, PatLit, spanned::Spanned};

impl Template<'_> {
    /// An expression for the `Failure`, or for `None` after a success.
    pub(super) fn expand_find_failure(&self) -> TokenStream {
        let needs_error = self.args.find_requiring(Requirement::Error);
        let span = match needs_error {
            Some(arg) => arg.written.span(),
            None if self.input.is_closure() => self.input.span,
            None => self.input.outcome.span(),
        };
        let private = self.args.private(span);
        let outcome = match needs_error {
            Some(_) => code!(at span => #private::has_error(&__retry_outcome)),
            None if self.input.is_closure() && !self.input.is_async => {
                code!(at span => #private::check_closure_outcome(&__retry_outcome))
            }
            None => code!(at span => &__retry_outcome),
        };
        match self.args.get(Key::Until).map(expand_callback) {
            Some(until) => code!(at span => #private::until(#outcome, #until)),
            None => code!(at span => #private::find_failure(#outcome)),
        }
    }

    /// Statements that record a success.
    pub(super) fn expand_success(&self) -> TokenStream {
        let (private, (name, _)) = (&self.private, self.get_name_and_state());
        let breaker = self
            .args
            .has(Key::Breaker)
            .then(|| code!(#private::record_success(__retry_permit, #name);));
        let budget = self.args.get(Key::Budget).map(|budget| self.borrow(budget));
        if self.args.has(Key::With) {
            let budget = expand_option(budget);
            return code!(#breaker __retry_execution.record_success(#budget););
        }
        let refill = budget.map(|budget| code!(__retry_state.refill(#budget);));
        code!(__retry_state.report_success(#name); #breaker #refill)
    }

    /// Statements that add to `__retry_failure` what only the loop knows.
    pub(super) fn expand_failure_details(&self) -> TokenStream {
        let private = &self.private;
        let timeout = (self.args.has(Key::Timeout)).then(|| {
            code!(if __retry_has_timed_out {
                __retry_failure.kind = __retry_timeout_kind;
            })
        });
        let rejection = self.args.has(Key::Breaker).then(|| {
            code!(if __retry_permit.is_none() { __retry_failure.kind = #private::FailureKind::Rejected; })
        });
        let reset = self.settings.value(Key::ResetAfter);
        let reset =
            reset.map(|duration| code!(__retry_failure.reset_after(#duration, __retry_started);));
        code!(#timeout #rejection #reset)
    }

    /// An expression for the `Decision`.
    pub(super) fn expand_decision(&self) -> TokenStream {
        let (private, policy, rules) = (&self.private, &self.settings.policy, self.expand_rules());
        if self.args.has(Key::With) {
            let policy = self.expand_own_policy();
            let rules = expand_option(rules.map(|rules| code!(&mut #rules)));
            return code!(__retry_execution.record_failure(__retry_failure, #policy, #rules));
        }
        let stopwatch = self.get_stopwatch();
        let (name, rules) =
            (self.get_given_name(), rules.map(|rules| code!(#[inline(always)] #rules)));
        let rules = rules.unwrap_or(code!(#private::ignore_query));
        code!(#private::decide(__retry_failure, (#name, &mut __retry_state, &mut #stopwatch), || #policy, #rules))
    }

    /// A closure that answers the decision's queries, if any argument does.
    ///
    /// `when = f` gives `|query| match query { Query::When(mut question) => question.when(f), _ => {} }`.
    fn expand_rules(&self) -> Option<TokenStream> {
        let mut answers = BTreeMap::<_, TokenStream>::new();
        for spec in KEYS {
            if let (Destination::Query(query), Some(arg)) =
                (spec.destination, self.args.get(spec.key))
            {
                answers
                    .entry(Ident::new(query, Span::call_site()))
                    .or_default()
                    .extend(self.expand_answer(arg));
            }
        }
        let (private, queries, statements) = (&self.private, answers.keys(), answers.values());
        (!answers.is_empty()).then(|| {
            code! {
                |__retry_query| match __retry_query {
                    #(#private::Query::#queries(mut __retry_question) => { #statements })*
                    _ => {}
                }
            }
        })
    }

    fn expand_answer(&self, arg: &Arg) -> TokenStream {
        let (span, method) =
            (arg.span(), if arg.key == Key::On { "when" } else { arg.key.spec().name });
        let value = match (arg.key, &arg.value) {
            (Key::Breaker, _) => return self.expand_breaker_answer(),
            (Key::Budget, _) => self.borrow_non_temporary(arg),
            (_, Value::Pattern { pattern, .. }) => expand_filter(pattern, &arg.tokens),
            _ => expand_callback(arg),
        };
        let method = Ident::new(method, generated_at(span));
        code!(at span => __retry_question.#method(#value);)
    }

    fn expand_breaker_answer(&self) -> TokenStream {
        let next = self.changing_breaker().map(|breaker| self.borrow(breaker));
        let next = next.map(
            |next| code!(if __retry_question.is_open() { __retry_question.next_breaker(#next); }),
        );
        code!(__retry_question.breaker(&mut __retry_permit); #next)
    }

    /// A statement that calls `on_retry` or `on_give_up`.
    pub(super) fn expand_hook(&self, key: Key) -> Option<TokenStream> {
        let arg = self.args.get(key)?;
        let (private, hook) = (self.args.private(arg.span()), expand_callback(arg));
        let function = Ident::new(key.spec().name, generated_at(arg.span()));
        Some(code!(at arg.span() => #private::#function(&__retry_event, #hook);))
    }

    /// Statements that leave the loop after it has given up.
    pub(super) fn expand_give_up(&self) -> TokenStream {
        let mut outcome = code!(__retry_outcome);
        if let Some(until) = self.args.get(Key::Until) {
            let given = self.args.get(Key::UntilElse);
            let span = given.map_or(until.written.span(), Arg::span);
            let private = self.args.private(span);
            let on_unmet =
                given.map_or_else(|| code!(at span => #private::Unmet::on_unmet), expand_callback);
            outcome = code!(at span => #private::until_else(#outcome, #on_unmet));
        }
        let Some(given) = self.args.get(Key::OrElse) else { return code!(break #outcome;) };
        let (private, fallback) = (self.args.private(given.span()), expand_callback(given));
        code! { at given.span() =>
            let __retry_end = #private::get_gave_up(__retry_event);
            break #private::or_else(#outcome, __retry_end, #fallback);
        }
    }
}

/// `on = pattern` is `when` with a `matches!`.
fn expand_filter(pattern: &Pat, tokens: &TokenStream) -> TokenStream {
    let first = if let Pat::Or(or) = pattern { &or.cases[0] } else { pattern };
    // Other patterns see through the reference to the error; a string does not.
    let is_text = matches!(first, Pat::Lit(PatLit { lit: Lit::Str(_), .. }));
    let error = if is_text { code!(&**__retry_input) } else { code!(__retry_input) };
    code!(|__retry_input| ::core::matches!(#error, #tokens))
}
