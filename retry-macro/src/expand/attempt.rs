//! One attempt, inside its timeout and its breaker.

use super::Template;
use crate::{
    args::Key,
    capture::Plan,
    input::Input,
    syntax::{code, generated_at},
};
use proc_macro2::{Ident, TokenStream};
use syn::Type;

impl Template<'_> {
    /// Statements that wait until the attempt may start. They bind `__retry_is_admitted` under `with`,
    /// and `__retry_permit` for the function's own `breaker`.
    pub(super) fn expand_admission(&self) -> TokenStream {
        let admit = match (self.args.has(Key::Sleeper), self.input.is_async) {
            (_, true) => code!(admit().await),
            (true, false) => code!(admit_after_delay()),
            (false, false) => code!(admit_blocking()),
        };
        let shared = self
            .args
            .has(Key::With)
            .then(|| code!(let __retry_is_admitted: bool = __retry_execution.#admit;));
        let (private, (name, state)) = (&self.private, self.get_name_and_state());
        let own = self.args.get(Key::Breaker).map(|breaker| {
            let admit =
                if self.changing_breaker().is_some() { code!(admit_owned) } else { code!(admit) };
            let breaker = self.borrow_non_temporary(breaker);
            let permit = code!(#private::#admit(#breaker, #state, #name));
            match self.args.has(Key::With) {
                true => code!(let mut __retry_permit = if __retry_is_admitted { #permit } else { ::core::option::Option::None };),
                false => code!(let mut __retry_permit = #permit;),
            }
        });
        code!(#shared #own)
    }

    /// Statements that bind `__retry_outcome`.
    pub(super) fn attempt(&self) -> TokenStream {
        let (private, mut run) = (&self.private, self.scoped(self.run()));
        let mut setup = TokenStream::new();
        if self.args.has(Key::Timeout) {
            setup.extend(code! {
                let (mut __retry_has_timed_out, mut __retry_timeout_kind) = (false, #private::FailureKind::Timeout);
            });
            let error = self.error(Key::Timeout, Key::TimeoutError, "FromTimedOut");
            run = code! {
                match #run {
                    ::core::option::Option::Some(__retry_outcome) => __retry_outcome,
                    _ => {
                        __retry_has_timed_out = true;
                        #error
                    }
                }
            };
        }
        if self.args.has(Key::ResetAfter) {
            setup.extend(code!(let __retry_started = #private::ClockInstant::now();));
        }
        let mut rejection = self.error(Key::Breaker, Key::BreakerError, "FromCircuitOpen");
        if self.args.has(Key::With)
            && (self.args.has(Key::Breaker) || self.args.has(Key::BreakerError))
        {
            // The throttle of a `Retry` brings its own error.
            let expired =
                code!(::core::result::Result::Err(__retry_execution.create_admission_error()));
            rejection = code!(if __retry_execution.has_expired() { #expired } else { #rejection });
        }
        if self.args.has(Key::Breaker) {
            // Or a caller that loops on an open breaker would never let another task run.
            let pause = self.input.is_async.then(|| code!(let () = #private::yield_once().await;));
            run = code! {
                match &__retry_permit {
                    ::core::option::Option::Some(__retry_permit) => #run,
                    _ => {
                        #pause
                        #rejection
                    }
                }
            };
        } else if self.args.has(Key::With) {
            run = code!(if __retry_is_admitted { #run } else { #rejection });
        }
        // The type lets `timeout_error` and `breaker_error` coerce.
        let outcome = &self.input.outcome;
        let has_own_errors =
            [Key::Timeout, Key::Breaker, Key::With].iter().any(|key| self.args.has(*key));
        let ty = has_own_errors.then(|| code!(: #outcome));
        code!(#setup let __retry_outcome #ty = #run;)
    }

    fn run(&self) -> TokenStream {
        let Input { outcome, attempt: body, is_async, .. } = self.input;
        let (private, inside) = (&self.private, &self.plan.inside_attempt);
        let last_error = self.args.names(Key::LastError).iter();
        // The dead branch gives `?` and coercions in the body their type.
        let typing = (!matches!(outcome, Type::Infer(_)))
            .then(|| code!(if false { return #private::never::<#outcome>(); }));
        // The arm keeps the body a block of its own without tripping `unused_braces`.
        let body = code!({
            #inside
            #(let #last_error = __retry_last_error;)*
            #typing
            match () { () => #body }
        });
        let runner = match (self.args.has(Key::Breaker), self.args.has(Key::With)) {
            (true, _) => Some(code!(__retry_permit)),
            (false, true) => Some(code!(&__retry_execution)),
            (false, false) => None,
        };
        let run = match (is_async, runner) {
            (false, None) => return code!(#private::run(|| #body)),
            (false, Some(runner)) => {
                return code!(#private::PermitHolder::run_attempt(#runner, || #body));
            }
            (true, None) => code!(async #body),
            (true, Some(runner)) => {
                code!(#private::PermitHolder::run_attempt_async(#runner, async #body))
            }
        };
        let Some(timeout) = self.settings.value(Key::Timeout) else { return code!(#run.await) };
        let stopwatch = self.get_stopwatch();
        let timeout =
            code!(#private::limit_timeout(#timeout, &#stopwatch, &mut __retry_timeout_kind));
        // A statement of its own keeps the temporaries out of the future.
        code!(#private::Timeout::new({ let __retry_timeout = #timeout; __retry_timeout }, #run).await)
    }

    /// Surrounds `run` with what it is given and what has to be restored after it.
    fn scoped(&self, mut run: TokenStream) -> TokenStream {
        let Plan { before_attempt, after_attempt, before_decision, .. } = self.plan;
        let mut given = TokenStream::new();
        for name in self.args.names(Key::Attempt) {
            let (policy, stopwatch, (_, state)) =
                (&self.settings.policy, self.get_stopwatch(), self.get_name_and_state());
            given.extend(code!(let #name = #state.get_attempt(&#policy, &#stopwatch);));
        }
        if self.args.has(Key::LastError) {
            given.extend(code!(let __retry_last_error = __retry_error.take();));
        }
        given.extend(before_attempt.clone());
        for (before, after) in [(&given, after_attempt), (&TokenStream::new(), before_decision)] {
            if !before.is_empty() || !after.is_empty() {
                run = code!({ #before let __retry_ended = #run; #after __retry_ended });
            }
        }
        run
    }

    /// The outcome of an attempt that `cause` interrupted.
    fn error(&self, cause: Key, custom: Key, conversion: &str) -> TokenStream {
        let span = self.args.get(cause).map_or(self.input.span, |cause| cause.written.span());
        let (private, conversion) =
            (self.args.private(span), Ident::new(conversion, generated_at(span)));
        let error = match self.args.get(custom) {
            Some(custom) => custom.tokens.clone(),
            None if self.args.has(cause) => code!(at span => #private::#conversion::error()),
            // The breaker of a `Retry` brings its own.
            None => code!(__retry_execution.create_admission_error()),
        };
        code!(at span => ::core::result::Result::Err(#error))
    }
}
