//! The delay between two attempts.

use super::{Template, closure};
use crate::{
    args::{Arg, Key},
    syntax::code,
};
use proc_macro2::{Span, TokenStream};

impl Template<'_> {
    /// Statements that wait for `__retry_delay`.
    pub(super) fn expand_sleep(&self) -> TokenStream {
        // The `()` fails to compile if another macro strips the `.await`.
        match (self.args.get(Key::Sleeper), self.input.is_async) {
            (None, _) if self.args.has(Key::With) => {
                code!(__retry_execution.schedule(__retry_delay);)
            }
            (None, is_async) => {
                let (start, finish) = (self.start_built_in(), is_async.then(|| code!(.await)));
                code!(let () = #start #finish;)
            }
            (Some(sleeper), false) => {
                let start = self.start_custom(sleeper);
                code!(#start;)
            }
            // A statement of its own ends the borrow of the sleeper before the delay. The `.await`
            // shares the sleeper's span, so that rustc reports a wrong sleeper once.
            (Some(sleeper), true) => {
                let start = self.start_custom(sleeper);
                code!(at sleeper.span() => let __retry_sleep_async = #start; let () = __retry_sleep_async.await;)
            }
        }
    }

    fn start_built_in(&self) -> TokenStream {
        let krate = self.args.krate(Span::call_site());
        let sleep = if self.input.is_async { code!(sleep_async) } else { code!(sleep) };
        let problem = "there is no built-in sleeper; add `sleeper = ..`";
        self.needs_std(self.input.span, problem, code!(#krate::#sleep(__retry_delay)))
    }

    fn start_custom(&self, sleeper: &Arg) -> TokenStream {
        let (tokens, span, is_async) = (&sleeper.tokens, sleeper.span(), self.input.is_async);
        let private = self.args.private(span);
        match (closure(sleeper), is_async) {
            (Some(it), true) => {
                code!(at span => #private::sleep_async_with_closure(__retry_delay, (#it)))
            }
            (Some(it), false) => {
                code!(at span => #private::sleep_with_closure(__retry_delay, (#it)))
            }
            (None, true) => {
                code!(at span => { use #private::AsyncSleep as _; (#tokens).__retry_sleep_async(__retry_delay) })
            }
            (None, false) => {
                code!(at span => { use #private::BlockingSleep as _; (#tokens).__retry_sleep(__retry_delay) })
            }
        }
    }
}
