//! The one loop template, for functions and expressions, sync and async alike.

mod attempt;
mod decision;
mod settings;
mod sleep;

use crate::{
    args::{Arg, Args, Key, Requirement},
    capture::Plan,
    input::Input,
    syntax::{code, is_ident, strip_groups},
};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use settings::Settings;
use syn::Expr;

pub fn expand(args: &Args, input: &Input, plan: &Plan) -> TokenStream {
    let settings = Settings::new(args, input, plan);
    let private = args.private(Span::call_site());
    let template = Template { args, input, plan, settings: &settings, private };
    let (checks, early) = (&plan.first, &settings.early);
    // A macro cannot see the type of a method, but the path of a type inside it shows that.
    let named = (!args.has(Key::Name)).then(|| {
        code!(
            enum __RetryName {}
        )
    });
    let retry_loop = template.expand_std_check(template.retry_loop());
    input.write(args, [quote!(#named #checks #early), plan.setup.clone(), retry_loop])
}

struct Template<'a> {
    args: &'a Args,
    input: &'a Input,
    plan: &'a Plan,
    settings: &'a Settings,
    private: TokenStream,
}

impl Template<'_> {
    fn retry_loop(&self) -> TokenStream {
        let Plan { before_loop, backups, restore_referents, before_retry, .. } = self.plan;
        let (late, state, admission) =
            (&self.settings.late, self.expand_state(), self.expand_admission());
        let (attempt, failure, success) =
            (self.attempt(), self.expand_find_failure(), self.expand_success());
        let (describe_failure, decision, give_up) =
            (self.expand_failure_details(), self.expand_decision(), self.expand_give_up());
        let [on_retry, on_give_up] = [Key::OnRetry, Key::OnGiveUp].map(|key| self.expand_hook(key));
        let (sleep, (no_error, keep_error)) = (self.expand_sleep(), self.last_error().unzip());
        code! {
            #late
            #before_loop
            #no_error
            #state
            loop {
                // The outcome's scope ends here, so a failure is dropped before the delay.
                let __retry_delay = {
                    #admission
                    #backups
                    #attempt
                    let ::core::option::Option::Some(mut __retry_failure) = #failure else {
                        #success
                        break __retry_outcome;
                    };
                    #describe_failure
                    match #decision {
                        ::core::result::Result::Ok(__retry_event) => {
                            #restore_referents
                            #on_retry
                            let __retry_delay = __retry_event.delay();
                            #keep_error
                            #before_retry
                            __retry_delay
                        }
                        ::core::result::Result::Err(__retry_event) => {
                            #on_give_up
                            #give_up
                        }
                    }
                };
                #sleep
            }
        }
    }

    /// Statements that declare the state of the call. Under `with` that is the core's `Execution`. Any
    /// other function holds only what its arguments need.
    fn expand_state(&self) -> TokenStream {
        let (private, policy, name) = (&self.private, &self.settings.policy, self.get_given_name());
        let reads_elapsed = self.can_read_elapsed();
        if !self.args.has(Key::With) {
            let stopwatch = self
                .has_stopwatch()
                .then(|| code!(let mut __retry_stopwatch = #private::start_stopwatch(&#policy, #reads_elapsed);));
            return code!(#stopwatch let mut __retry_state = #private::RetryState::NEW;);
        }
        let (policy, has_own_breaker) = (self.expand_own_policy(), self.args.has(Key::Breaker));
        code!(let mut __retry_execution = #private::Execution::new(__retry_with, #name, #policy, #has_own_breaker, #reads_elapsed);)
    }

    /// An `Option` of the policy that replaces that of `with`.
    fn expand_own_policy(&self) -> TokenStream {
        let policy = &self.settings.policy;
        expand_option((!self.settings.is_policy_of_with).then(|| code!(&#policy)))
    }

    /// A place expression for the call's `Stopwatch`. A function that needs none does not store one.
    fn get_stopwatch(&self) -> TokenStream {
        let private = &self.private;
        match (self.args.has(Key::With), self.has_stopwatch()) {
            (true, _) => code!(*__retry_execution.get_stopwatch()),
            (false, true) => code!(__retry_stopwatch),
            (false, false) => {
                code!(#private::Stopwatch::start(::core::option::Option::None, false))
            }
        }
    }

    /// Statements that declare the error of the attempt before, and that store it.
    fn last_error(&self) -> Option<(TokenStream, TokenStream)> {
        let (private, outcome) = (&self.private, &self.input.outcome);
        self.args.get(Key::LastError)?;
        // A closure may have no return type, and the body needs that of the error.
        let none = match outcome {
            _ if self.args.has(Key::With) => code!(#private::no_error_of(__retry_with)),
            syn::Type::Infer(_) => code!(::core::option::Option::None),
            _ => code!(#private::no_error::<#outcome>()),
        };
        Some((
            code!(let mut __retry_error = #none;),
            code!(__retry_error = #private::into_error(__retry_outcome);),
        ))
    }

    /// Without `std`, the first argument that cannot do without it is the one error.
    fn expand_std_check(&self, retry_loop: TokenStream) -> TokenStream {
        let has_seed = self.args.has(Key::Seed) || self.args.has(Key::Policy);
        let is_random =
            |arg: &&Arg| !matches!(arg.jitter_variant(), Some("Deterministic" | "None"));
        match (
            self.args.find_requiring(Requirement::Std),
            self.args.get(Key::Jitter).filter(is_random),
        ) {
            (Some(Arg { written: key, .. }), _) => {
                self.needs_std(key.span(), &format!("`{key}` needs `std`; remove it"), retry_loop)
            }
            (None, Some(jitter)) if !has_seed => {
                let problem = "there is no source of randomness for this `jitter`; add `seed = ..`";
                let check = self.needs_std(jitter.span(), problem, TokenStream::new());
                quote!(#check; #retry_loop)
            }
            _ => retry_loop,
        }
    }

    fn needs_std(&self, span: Span, problem: &str, code: TokenStream) -> TokenStream {
        let private = &self.private;
        let message = format!("{problem}, or enable the `std` feature of retry-core");
        let error = syn::Error::new(span, message).into_compile_error();
        code!(#private::needs_std!({ #error } { #code }))
    }

    /// Fails to compile for a temporary: a reference that has passed through
    /// a function does not keep a temporary alive until the next statement.
    fn borrow_non_temporary(&self, arg: &Arg) -> TokenStream {
        let borrow = self.borrow(arg);
        code!(at arg.span() => { let __retry_shared = #borrow; __retry_shared })
    }

    fn borrow(&self, arg: &Arg) -> TokenStream {
        let (tokens, span) = (&arg.tokens, arg.span());
        let krate = self.args.krate(span);
        let ty = match arg.key {
            Key::Breaker => code!(at span => CircuitBreaker),
            _ => code!(at span => RetryBudget),
        };
        code!(at span => #krate::__private::borrow::<#krate::#ty>(&(#tokens)))
    }

    /// The `breaker`, if the body could change what it names.
    fn changing_breaker(&self) -> Option<&Arg> {
        self.args.get(Key::Breaker).filter(|arg| !self.plan.can_borrow(arg, self.args, self.input))
    }

    /// Whether a function without `with` may have a `max_elapsed`, or may show the elapsed time.
    fn has_stopwatch(&self) -> bool {
        self.args.has(Key::MaxElapsed) || self.args.has(Key::Policy) || self.can_read_elapsed()
    }

    fn can_read_elapsed(&self) -> bool {
        [Key::Delay, Key::OnRetry, Key::OnGiveUp, Key::OrElse].iter().any(|key| self.args.has(*key))
    }

    fn get_given_name(&self) -> TokenStream {
        let default = || code!(::core::any::type_name::<__RetryName>());
        // With the type at the value, rustc reports a wrong one once.
        let typed = |name: &Arg| {
            let tokens = &name.tokens;
            code!(at name.span() => { let __retry_name: &'static str = #tokens; __retry_name })
        };
        self.args.get(Key::Name).map_or_else(default, typed)
    }

    /// Expressions for the name of the call, and for a reference to its `RetryState`.
    fn get_name_and_state(&self) -> (TokenStream, TokenStream) {
        match self.args.has(Key::With) {
            true => (code!(__retry_execution.get_name()), code!(__retry_execution.get_state())),
            false => (self.get_given_name(), code!((&__retry_state))),
        }
    }
}

/// The value, if it is a closure. That is made anew at each use and called at once, so a `move`
/// would only take from the next use, and is left out.
fn closure(arg: &Arg) -> Option<TokenStream> {
    let Expr::Closure(_) = arg.expr()? else { return None };
    let mut tokens = strip_groups(arg.tokens.clone());
    if let Some(index) = tokens.iter().take(2).position(|token| is_ident(Some(token), "move")) {
        tokens.remove(index);
    }
    Some(tokens.into_iter().collect())
}

/// Anything but a closure is called in place, so it is borrowed, not moved.
fn expand_callback(arg: &Arg) -> TokenStream {
    let (tokens, span) = (&arg.tokens, arg.span());
    let inputs = match arg.key {
        Key::OrElse => code!(at span => __retry_input, __retry_gave_up),
        _ => code!(at span => __retry_input),
    };
    closure(arg).unwrap_or_else(|| code!(at span => |#inputs| (#tokens)(#inputs)))
}

fn expand_option(value: Option<TokenStream>) -> TokenStream {
    value.map_or(
        code!(::core::option::Option::None),
        |value| code!(::core::option::Option::Some(#value)),
    )
}
