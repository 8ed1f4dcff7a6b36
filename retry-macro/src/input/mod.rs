//! What is to be retried: a function, the future that it returns, or a closure.

mod bindings;
mod closure;
mod frame;
mod function;
mod future;
mod variables;

pub use bindings::{Binding, Origin, filter_repeated_attrs};

use crate::{
    args::Args,
    syntax::{code, get_name, rename_self},
};
use frame::{Frame, write_closure};
use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::quote;
use syn::{Generics, Type};

pub struct Input {
    /// Where an error about the whole belongs.
    pub span: Span,
    pub is_async: bool,
    /// What an attempt returns, as a body can name it.
    pub outcome: Type,
    pub generics: Generics,
    pub bindings: Vec<Binding>,
    /// One attempt, in braces. It reaches rustc whole, so it may be half-typed.
    pub attempt: Group,
    frame: Frame,
}

impl Input {
    pub fn is_closure(&self) -> bool {
        matches!(self.frame, Frame::Closure(_))
    }

    /// Whether the loop runs in a future that the function returns.
    pub fn returns_future(&self) -> bool {
        matches!(&self.frame, Frame::Function(function) if function.future.is_some())
    }

    /// Whether the future takes only what its block names, and so may outlive the arguments.
    /// One from `#[async_trait]` takes them all.
    pub fn may_outlive_arguments(&self) -> bool {
        self.returns_future()
            && self.generics.lifetimes().all(|param| param.lifetime.ident != "async_trait")
    }

    pub fn binds(&self, name: &str) -> bool {
        !self.is_closure() && self.bindings.iter().any(|binding| get_name(&binding.name) == name)
    }

    /// A closure sees variables that the macro does not.
    pub fn may_name(&self, name: &str) -> bool {
        self.is_closure() || self.binds(name)
    }

    /// Makes `self` in the attribute mean what it does in the body.
    pub fn with_self_in_scope(&self, args: TokenStream) -> TokenStream {
        let alias = self.bindings.iter().find(|binding| binding.name == bindings::ASYNC_TRAIT_SELF);
        alias.and_then(|alias| rename_self(args.clone(), &alias.name)).unwrap_or(args)
    }

    /// `fn f(x: T)` becomes `fn f(mut x: T)`, which is the same to its callers.
    pub fn make_mut(&mut self, binding: &Binding) {
        if let (Frame::Function(function), None) = (&mut self.frame, binding.mutability) {
            function.make_mut(binding);
        }
    }

    /// The whole output. `first` runs as the function is called, `setup` after the statements that
    /// precede a returned future, and `retry_loop` in the place of the attempt.
    pub fn write(&self, args: &Args, code: [TokenStream; 3]) -> TokenStream {
        let [first, mut setup, retry_loop] = code;
        setup.extend(self.check_shadowing(args));
        match &self.frame {
            Frame::Function(function) => function.write(first, setup, retry_loop),
            Frame::Closure(capture) => {
                write_closure(self.is_async, capture, args, quote!(#first #setup #retry_loop))
            }
        }
    }

    /// A macro cannot compare the hygiene of two names, so rustc confirms that each `let` shadows
    /// the bindings that it is taken to replace.
    fn check_shadowing(&self, args: &Args) -> TokenStream {
        let check = |Binding { name, attrs, .. }: &Binding, old: &Ident| {
            let private = args.private(old.span());
            code!(at old.span() => #attrs if false {
                let #name = #private::Shadow;
                #private::assert_shadowed(&#old);
            })
        };
        let checks =
            self.bindings.iter().flat_map(|new| new.shadowed.iter().map(|old| check(new, old)));
        checks.collect()
    }
}
