//! The implementation of `#[retry]` and `retrying!`. Depend on `retry-core`, which re-exports and
//! documents them.
//!
//! This crate holds syntax only. Every decision at run time belongs to `retry-core`.

// The stages, in order.
mod args;

mod input;

mod capture;
mod checks;

mod expand;

#[cfg(test)]
mod fuzz;
mod syntax;

use args::Args;
use input::Input;
use proc_macro2::TokenStream;
use syn::Result;

#[expect(missing_docs, reason = "documented where retry-core re-exports it")]
#[proc_macro_attribute]
pub fn retry(
    args: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let item = TokenStream::from(item);
    match rewrite_function(args.into(), item.clone()) {
        Ok(function) => function.into(),
        // The item stays, so that its callers add no errors of their own.
        Err(error) => TokenStream::from_iter([error.into_compile_error(), item]).into(),
    }
}

#[expect(missing_docs, reason = "documented where retry-core re-exports it")]
#[proc_macro]
pub fn retrying(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    rewrite_closure(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn rewrite_function(args: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let input = Input::parse_function(item)?;
    rewrite(&Args::read(input.with_self_in_scope(args))?, input)
}

fn rewrite_closure(tokens: TokenStream) -> Result<TokenStream> {
    let (args, closure) = Args::read_before_closure(tokens)?;
    rewrite(&args, Input::parse_closure(closure, &args)?)
}

fn rewrite(args: &Args, mut input: Input) -> Result<TokenStream> {
    args::check(args, &input)?;
    let plan = capture::Plan::new(args, &mut input)?;
    Ok(expand::expand(args, &input, &plan))
}

#[cfg(test)]
mod tests {
    use quote::quote;

    /// Every token costs the user compile time.
    #[test]
    fn the_expansion_holds_only_what_the_function_needs() {
        let function = quote! {
            async fn f(borrowed: String, text: &str, count: u32) -> Option<usize> {
                g(text, count, borrowed.len())
            }
        };
        let expansion = super::rewrite_function(quote!(sleeper = s), function).unwrap().to_string();
        for needless in [
            "Clone",
            "probe_type",
            "timed_out",
            "__retry_stopwatch",
            "allow",
            "unwrap",
            "mut borrowed",
        ] {
            assert!(!expansion.contains(needless), "{needless} in {expansion}");
        }
    }

    /// An inlined decision would double the code of each function.
    #[test]
    fn with_shares_the_decision_and_known_clone_types_are_not_probed() {
        let function = quote! {
            fn f(text: String, shared: Arc<u8>, mut link: &Link) -> Result<(), E> {
                g(text, shared, &mut link)
            }
        };
        let expansion =
            super::rewrite_function(quote!(with = r, when = f), function).unwrap().to_string();
        assert!(!expansion.contains("decide") && !expansion.contains("probe_clone"), "{expansion}");
    }
}
