//! The names that outlive an attempt: the function's arguments, and what a function that returns
//! a future binds before its `async` block.

use crate::syntax::{
    for_each_binding, get_name, get_plain_name, parts, strip_parens, strip_type_parens,
};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Expr, FnArg, Local, Meta, Pat, PatIdent, ReceiverKind, Signature, Token, Type,
    parse_quote, punctuated::Punctuated,
};

/// What `#[async_trait]` renames `self` to.
pub const ASYNC_TRAIT_SELF: &str = "__self";

#[derive(Clone)]
pub struct Binding {
    pub name: Ident,
    /// `#[cfg]` and `#[allow]`, which every statement about the binding repeats.
    pub attrs: TokenStream,
    pub by_ref: Option<Token![ref]>,
    pub mutability: Option<Token![mut]>,
    /// As much of its type as is written, with `_` for the rest.
    pub ty: Type,
    /// The innermost written type that holds it. Unlike `ty`, it may describe more than the binding.
    pub declared: Type,
    pub origin: Origin,
    /// It is an argument, or shadows one.
    pub is_parameter: bool,
    /// The names of the bindings that it replaces.
    pub shadowed: Vec<Ident>,
}

/// Which of the parameters or of the statements binds it.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Parameter(usize),
    Let(usize),
    /// Something around a closure.
    Outside,
}

impl Binding {
    pub fn from_variable(name: &Ident) -> Self {
        Self {
            name: name.clone(),
            attrs: TokenStream::new(),
            by_ref: None,
            mutability: None,
            ty: parse_quote!(_),
            declared: parse_quote!(_),
            origin: Origin::Outside,
            is_parameter: true,
            shadowed: Vec::new(),
        }
    }

    pub fn is_receiver(&self) -> bool {
        self.name == "self" || self.name == ASYNC_TRAIT_SELF
    }

    /// The name as the user wrote it.
    pub fn display_name(&self) -> String {
        if self.is_receiver() { "self".into() } else { self.name.to_string() }
    }
}

pub fn collect_parameters(signature: &Signature) -> Vec<Binding> {
    let mut bindings = Vec::new();
    for (index, input) in signature.inputs.iter().enumerate() {
        let origin = Origin::Parameter(index);
        let source = |attrs| Source::new(attrs, origin, false);
        match input {
            FnArg::Typed(input) => {
                source(&input.attrs).collect(&input.pat, &input.ty, &mut bindings)
            }
            FnArg::Receiver(receiver) => {
                let ty = match &receiver.kind {
                    ReceiverKind::Reference(_, _, mutability) => parse_quote!(&#mutability Self),
                    ReceiverKind::Typed(_, ty) => (**ty).clone(),
                    _ => parse_quote!(Self),
                };
                let pattern = Pat::Ident(PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability: receiver.mutability,
                    ident: receiver.self_token.into(),
                    subpat: None,
                });
                source(&receiver.attrs).collect(&pattern, &ty, &mut bindings);
            }
        }
    }
    bindings
}

/// Adds the bindings of a `let`, in place of those it shadows.
pub fn add_let(local: &Local, index: usize, is_outside: bool, bindings: &mut Vec<Binding>) {
    let get_type = |select| {
        let init = local.init.as_ref();
        init.and_then(|init| infer_type(&init.expr, bindings, select)).unwrap_or(parse_quote!(_))
    };
    let (ty, declared) = (get_type(|binding| &binding.ty), get_type(|binding| &binding.declared));
    let mut new = Vec::new();
    // A returned future cannot borrow what the function owns.
    let source = Source { declared, ..Source::new(&local.attrs, Origin::Let(index), is_outside) };
    source.collect(&local.pat, &ty, &mut new);

    let is_conditional = |binding: &Binding| binding.attrs.to_string().contains("cfg");
    for mut binding in new {
        bindings.retain(|old| {
            let is_shadowed = old.name == binding.name
                && (!is_conditional(&binding)
                    || old.attrs.to_string() == binding.attrs.to_string());
            binding.is_parameter |= is_shadowed && old.is_parameter;
            // The `let`s of `#[async_trait]` reuse the names of the parameters.
            binding.shadowed.extend((is_shadowed && is_outside).then(|| old.name.clone()));
            !is_shadowed
        });
        bindings.push(binding);
    }
}

/// As much of an initializer's type as its syntax shows.
fn infer_type(expr: &Expr, bindings: &[Binding], select: fn(&Binding) -> &Type) -> Option<Type> {
    match strip_parens(expr) {
        Expr::Reference(syn::ExprReference { mutability, expr, .. }) => {
            let target = infer_type(expr, bindings, select).unwrap_or_else(|| parse_quote!(_));
            Some(parse_quote!(&#mutability (#target)))
        }
        // `#[async_trait]` binds a pattern to `{ let __arg0 = __arg0; __arg0 }`.
        Expr::Block(block) => match block.block.stmts.last()? {
            syn::Stmt::Expr(tail, None)
                if get_plain_name(tail)?.to_string().starts_with("__arg") =>
            {
                infer_type(tail, bindings, select)
            }
            _ => None,
        },
        expr => {
            let name = get_name(get_plain_name(expr)?);
            Some(select(bindings.iter().rfind(|binding| get_name(&binding.name) == name)?).clone())
        }
    }
}

/// The attributes that decide whether code exists, or which of its lints are silenced.
pub fn filter_repeated_attrs(attrs: &[Attribute]) -> TokenStream {
    fn filter(meta: &Meta) -> Option<TokenStream> {
        let Meta::List(list) = meta else { return None };
        if !list.path.is_ident("cfg_attr") {
            let is_repeated = list.path.is_ident("cfg") || list.path.is_ident("allow");
            return is_repeated.then(|| meta.to_token_stream());
        }
        let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
        let (condition, kept) = (parts.first()?, parts.iter().skip(1).filter_map(filter));
        let kept: Vec<_> = kept.collect();
        (!kept.is_empty()).then(|| quote!(cfg_attr(#condition, #(#kept),*)))
    }
    attrs.iter().filter_map(|attr| filter(&attr.meta)).map(|meta| quote!(#[#meta])).collect()
}

#[derive(Clone)]
struct Source {
    attrs: TokenStream,
    origin: Origin,
    /// The matched value is the caller's, so a `ref mut` binding is a `&mut` like any other.
    is_borrowed: bool,
    declared: Type,
}

impl Source {
    fn new(attrs: &[Attribute], origin: Origin, is_borrowed: bool) -> Self {
        Self { attrs: filter_repeated_attrs(attrs), origin, is_borrowed, declared: parse_quote!(_) }
    }

    /// Adds the bindings of `pattern`, which matches a value of the type `ty`.
    fn collect(&self, pattern: &Pat, ty: &Type, bindings: &mut Vec<Binding>) {
        let referent = if let Type::Reference(ty) = strip_type_parens(ty) { &ty.elem } else { ty };
        let is_unknown = matches!(strip_type_parens(referent), Type::Infer(_));
        let declared = if is_unknown { &self.declared } else { ty };
        Self { declared: declared.clone(), ..self.clone() }.collect_parts(pattern, ty, bindings);
    }

    /// Narrows `declared` to the element at `index` of `count`, where its syntax has as many: the
    /// `T` of `State<T>` for the pattern `State(x)`, or the `B` of `(A, B)`.
    fn select_element(&self, index: usize, count: usize) -> Self {
        let elements = parts(&self.declared);
        let is_aligned = count == 1 || matches!(strip_type_parens(&self.declared), Type::Tuple(_));
        match elements.get(index).filter(|_| is_aligned && elements.len() == count) {
            Some(element) => Self { declared: (*element).clone(), ..self.clone() },
            None => self.clone(),
        }
    }

    fn collect_parts(&self, pattern: &Pat, ty: &Type, bindings: &mut Vec<Binding>) {
        // The parts of a reference are references.
        let part = || match strip_type_parens(ty) {
            Type::Reference(syn::TypeReference { mutability, .. }) => parse_quote!(&#mutability _),
            _ => parse_quote!(_),
        };
        match (pattern, strip_type_parens(ty)) {
            (Pat::Type(typed), _) => self.collect(&typed.pat, &typed.ty, bindings),
            (Pat::Paren(inner), _) => self.collect(&inner.pat, ty, bindings),
            (Pat::Reference(pattern), _) => {
                let target = match strip_type_parens(ty) {
                    Type::Reference(ty) => (*ty.elem).clone(),
                    _ => parse_quote!(_),
                };
                let source = Self { is_borrowed: true, ..self.clone() };
                source.collect(&pattern.pat, &target, bindings)
            }
            (Pat::Tuple(pattern), Type::Tuple(ty)) if pattern.elems.len() == ty.elems.len() => {
                for (pattern, ty) in pattern.elems.iter().zip(&ty.elems) {
                    self.collect(pattern, ty, bindings);
                }
            }
            (Pat::Tuple(syn::PatTuple { elems, .. }), _)
            | (Pat::Slice(syn::PatSlice { elems, .. }), _)
            | (Pat::TupleStruct(syn::PatTupleStruct { elems, .. }), _) => {
                for (index, pattern) in elems.iter().enumerate() {
                    self.select_element(index, elems.len()).collect(pattern, &part(), bindings);
                }
            }
            (Pat::Struct(pattern), _) => {
                for field in &pattern.fields {
                    let (outer, own) = (&self.attrs, filter_repeated_attrs(&field.attrs));
                    let source = Self { attrs: quote!(#outer #own), ..self.clone() };
                    source.collect(&field.pat, &part(), bindings);
                }
            }
            _ => for_each_binding(pattern, &mut |binding| {
                let is_whole = matches!(pattern, Pat::Ident(whole) if whole.ident == binding.ident);
                let mut ty = if is_whole { ty.clone() } else { part() };
                let (mut by_ref, mut mutability) = (binding.by_ref, binding.mutability);
                if self.is_borrowed && by_ref.take().is_some() {
                    let unique = mutability.take();
                    ty = parse_quote!(&#unique (#ty));
                }
                bindings.push(Binding {
                    name: binding.ident.clone(),
                    attrs: self.attrs.clone(),
                    by_ref,
                    mutability,
                    ty,
                    declared: self.declared.clone(),
                    shadowed: Vec::new(),
                    origin: self.origin,
                    is_parameter: matches!(self.origin, Origin::Parameter(_)),
                });
            }),
        }
    }
}
