//! Lets one test cover the sync and the async expansion.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

/// Turns `async fn name(clock: &FakeClock) { .. }` into two tests, each on its own fake clock:
/// `name::asynchronous` as written, and `name::blocking` without any `async` or `.await`.
#[proc_macro_attribute]
pub fn sync_and_async(
    _: proc_macro::TokenStream,
    test: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let test = TokenStream::from(test);
    let name = test.clone().into_iter().skip_while(|token| !is_word(token, "fn")).nth(1);
    let blocking = strip_async(test.clone());
    quote! {
        mod #name {
            use super::*;

            #[test]
            fn blocking() {
                #blocking
                let clock = ::retry_core::testing::FakeClock::new();
                clock.run(|| #name(&clock));
            }

            #[test]
            fn asynchronous() {
                #test
                let clock = ::retry_core::testing::FakeClock::new();
                ::smol::block_on(clock.run_async(#name(&clock)));
            }
        }
    }
    .into()
}

/// Gives its input without any `async` or `.await`.
#[proc_macro]
pub fn without_async(items: proc_macro::TokenStream) -> proc_macro::TokenStream {
    strip_async(items.into()).into()
}

/// Stands where `#[retry]` would, and does nothing.
#[proc_macro_attribute]
pub fn unchanged(
    _: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    item
}

fn strip_async(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for token in tokens {
        match token {
            token if is_word(&token, "async") => {}
            token if is_word(&token, "await") => drop(kept.pop()),
            TokenTree::Group(group) => {
                let mut stripped = Group::new(group.delimiter(), strip_async(group.stream()));
                stripped.set_span(group.span());
                kept.push(TokenTree::from(stripped));
            }
            token => kept.push(token),
        }
    }
    kept.into_iter().collect()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}
