//! What the macro can tell from how a type is written.

use syn::{
    GenericArgument, Path, PathArguments, Type, TypeParamBound,
    visit_mut::{self, VisitMut},
};

/// The type inside any parentheses, the invisible ones of `macro_rules!` too.
pub fn strip_type_parens(ty: &Type) -> &Type {
    match ty {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            strip_type_parens(elem)
        }
        _ => ty,
    }
}

pub fn ends_with(path: &Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

pub fn get_last_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

/// `Vec` for `std::vec::Vec<u8>`. It is empty unless the type is a path.
pub fn get_type_name(ty: &Type) -> String {
    if let Type::Path(ty) = strip_type_parens(ty) { get_last_name(&ty.path) } else { String::new() }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(strip_type_parens(ty), Type::Path(ty) if ends_with(&ty.path, name))
}

fn arguments(path: &Path) -> impl Iterator<Item = &GenericArgument> {
    let arguments = match path.segments.last().map(|last| &last.arguments) {
        Some(PathArguments::AngleBracketed(list)) => Some(&list.args),
        _ => None,
    };
    arguments.into_iter().flatten()
}

pub fn list_type_arguments(path: &Path) -> impl Iterator<Item = &Type> {
    arguments(path).filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(strip_type_parens(ty)),
        _ => None,
    })
}

/// The `T` of `wrapper<T>`.
pub fn get_type_argument<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(ty) = strip_type_parens(ty) else { return None };
    list_type_arguments(&ty.path).next().filter(|_| ends_with(&ty.path, wrapper))
}

/// The `T` of `&mut T`.
pub fn get_mut_referent(ty: &Type) -> Option<&Type> {
    match strip_type_parens(ty) {
        Type::Reference(reference) => reference.mutability.map(|_| &*reference.elem),
        _ => None,
    }
}

/// The types that a type is written in terms of.
pub fn parts(ty: &Type) -> Vec<&Type> {
    match strip_type_parens(ty) {
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. })
        | Type::Array(syn::TypeArray { elem, .. }) => vec![elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(ty) => list_type_arguments(&ty.path).collect(),
        _ => Vec::new(),
    }
}

/// A shared reference or a primitive.
pub fn is_known_copy(ty: &Type) -> bool {
    const PRIMITIVES: &[&str] = &[
        "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16",
        "u32", "u64", "u128", "usize",
    ];
    match strip_type_parens(ty) {
        Type::Reference(reference) => reference.mutability.is_none(),
        Type::Path(ty) => {
            ty.path.get_ident().is_some_and(|name| PRIMITIVES.contains(&&*name.to_string()))
        }
        _ => false,
    }
}

pub fn is_shared_pointer(ty: &Type) -> bool {
    is_named(ty, "Arc") || is_named(ty, "Rc")
}

/// Made only of standard types that hold data. Probing these would waste compile time.
pub fn is_plain_data(ty: &Type) -> bool {
    const DATA: &[&str] = &[
        "str", "String", "Path", "PathBuf", "OsStr", "OsString", "Duration", "Vec", "VecDeque",
        "Option", "Cow", "HashMap", "HashSet", "BTreeMap", "BTreeSet",
    ];
    let is_data = match strip_type_parens(ty) {
        Type::Path(_) => DATA.contains(&&*get_type_name(ty)) || is_known_copy(ty),
        Type::Reference(reference) => reference.mutability.is_none(),
        Type::Slice(_) | Type::Array(_) | Type::Tuple(_) => true,
        _ => false,
    };
    is_data && parts(ty).into_iter().all(is_plain_data)
}

/// The trait of `impl Trait` or `Pin<Box<dyn Trait>>` whose name ends in `ending`.
pub fn find_returned_trait<'a>(ty: &'a Type, expand_give_up: &str) -> Option<&'a Path> {
    let boxed = get_type_argument(get_type_argument(ty, "Pin").unwrap_or(ty), "Box");
    let bounds = match boxed.unwrap_or(strip_type_parens(ty)) {
        Type::ImplTrait(ty) => &ty.bounds,
        Type::TraitObject(ty) => &ty.bounds,
        _ => return None,
    };
    traits(bounds).find(|path| get_last_name(path).ends_with(expand_give_up))
}

/// The `R` of `impl Future<Output = R>` or `Pin<Box<dyn Future<Output = R>>>`.
pub fn get_future_output(ty: &Type) -> Option<&Type> {
    let future = find_returned_trait(ty, "Future").filter(|path| ends_with(path, "Future"))?;
    arguments(future).find_map(|argument| match argument {
        GenericArgument::AssocType(output) => Some(&output.ty),
        _ => None,
    })
}

/// Such as `BoxFuture<'a, R>` or `Self::Future`.
pub fn is_future_alias(ty: &Type) -> bool {
    get_type_name(ty).ends_with("Future")
}

/// `Result<impl Display, E>` becomes `Result<_, E>`, which a body can name.
pub fn without_impl_trait(mut ty: Type) -> Type {
    struct Infer;
    impl VisitMut for Infer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(opaque) => {
                    *ty = syn::parse_quote_spanned!(opaque.impl_token.span=> _)
                }
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    Infer.visit_type_mut(&mut ty);
    ty
}

pub(super) fn traits<'a>(
    bounds: impl IntoIterator<Item = &'a TypeParamBound>,
) -> impl Iterator<Item = &'a Path> {
    bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(&bound.path),
        _ => None,
    })
}
