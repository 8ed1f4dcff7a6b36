//! Writes what surrounds the loop: the annotated function, or the expression of `retrying!`.

use super::{
    bindings::{Binding, Origin},
    future::Future,
};
use crate::{
    args::Args,
    syntax::{as_group, code, is_ident, is_punct, regroup, with_mut, with_tokens},
};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    FnArg, Token,
    parse::{Parse, ParseStream, Parser},
};

pub enum Frame {
    Function(Box<Function>),
    Closure(Capture),
}

pub struct Function {
    /// Everything before the body.
    pub header: Vec<TokenTree>,
    /// The body's own braces are reused, so that editors and lints see the user's.
    pub braces: Group,
    pub inner_attrs: TokenStream,
    pub future: Option<Future>,
}

/// How the loop gets the variables that the body names.
pub enum Capture {
    /// It uses them in place.
    Borrow,
    /// It is one `move` closure or block.
    MoveAll,
    /// It takes these, and uses the other variables of its arguments in place.
    Move(Vec<Ident>),
}

impl Function {
    pub fn write(
        &self,
        first: TokenStream,
        setup: TokenStream,
        retry_loop: TokenStream,
    ) -> TokenStream {
        let Self { header, braces, inner_attrs, future } = self;
        let body = match future {
            Some(future) => future.write(first, setup, retry_loop),
            None => quote!(#first #setup #retry_loop),
        };
        let body = regroup(braces, quote!(#inner_attrs #body));
        quote!(#(#header)* #body)
    }

    pub fn make_mut(&mut self, binding: &Binding) {
        match (binding.origin, &mut self.future) {
            (Origin::Parameter(index), _) => _ = self.make_parameter_mut(index, binding),
            (Origin::Let(index), Some(future)) => future.make_mut(index, &binding.name),
            _ => {}
        }
    }

    fn make_parameter_mut(&mut self, index: usize, binding: &Binding) -> Option<()> {
        let position = parameters_position(&self.header)?;
        let group = as_group(self.header.get(position), Delimiter::Parenthesis)?;
        let edit = |input: ParseStream| {
            let mut edited = TokenStream::new();
            for current in 0..=index {
                let (_, tokens) = with_tokens(input, FnArg::parse)?;
                let changed =
                    (current == index).then(|| with_mut(tokens.clone(), &binding.name, false));
                edited.extend(changed.flatten().unwrap_or(tokens));
                input.parse::<Option<Token![,]>>()?.to_tokens(&mut edited);
            }
            edited.extend(input.parse::<TokenStream>()?);
            Ok(edited)
        };
        self.header[position] = regroup(group, edit.parse2(group.stream()).ok()?).into();
        Some(())
    }
}

/// The first parentheses after `fn` that are not inside its generics.
fn parameters_position(header: &[TokenTree]) -> Option<usize> {
    let mut depth = 0;
    (header.iter().position(|token| is_ident(Some(token), "fn"))? + 1..header.len()).find(
        |&index| {
            let (previous, token) = (header.get(index - 1), header.get(index));
            depth += i32::from(is_punct(token, '<'));
            depth -= i32::from(is_punct(token, '>') && !is_punct(previous, '-'));
            depth == 0 && as_group(token, Delimiter::Parenthesis).is_some()
        },
    )
}

pub fn write_closure(
    is_async: bool,
    capture: &Capture,
    args: &Args,
    statements: TokenStream,
) -> TokenStream {
    let (private, asyncness) = (args.private(Span::call_site()), is_async.then(|| code!(async)));
    let expression = match capture {
        Capture::Borrow => code!(#asyncness { #statements }),
        Capture::MoveAll if is_async => code!(async move { #statements }),
        Capture::MoveAll => code!(#private::run(move || { #statements })),
        Capture::Move(variables) => code!({
            let __retry_moved = #private::Moved((#(#variables,)*));
            #asyncness {
                let (#(mut #variables,)*) = __retry_moved.into_inner();
                #(let _ = &mut #variables;)*
                #statements
            }
        }),
    };
    // The parentheses let a method call or `?` follow it at the start of a statement.
    code!((#expression))
}
