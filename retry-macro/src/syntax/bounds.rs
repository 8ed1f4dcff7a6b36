//! The bounds of a generic type. `impl Trait`, a type parameter and a `where` clause are the same.

use super::{get_last_name, is_named, strip_type_parens, types::traits};
use syn::{Generics, Path, Type, TypeParamBound, WherePredicate};

pub struct Bounds<'a>(pub Vec<&'a TypeParamBound>);

impl<'a> Bounds<'a> {
    /// `None` unless the type is `impl ..`, `dyn ..` or a parameter in `generics`.
    pub fn find(ty: &'a Type, generics: &'a Generics) -> Option<Self> {
        let name = match strip_type_parens(ty) {
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
                return Some(Self(bounds.iter().collect()));
            }
            Type::Path(ty) => ty.path.get_ident()?,
            _ => return None,
        };
        let inline = &generics.type_params().find(|param| param.ident == *name)?.bounds;
        let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let in_clauses = clauses.filter_map(|predicate| match predicate {
            WherePredicate::Type(clause) if is_named(&clause.bounded_ty, &name.to_string()) => {
                Some(&clause.bounds)
            }
            _ => None,
        });
        Some(Self(inline.iter().chain(in_clauses.flatten()).collect()))
    }

    pub fn traits(&self) -> impl Iterator<Item = &'a Path> {
        traits(self.0.clone())
    }

    /// Whether it has one of these traits.
    pub fn has(&self, names: &[&str]) -> bool {
        self.traits().any(|path| names.contains(&&*get_last_name(path)))
    }

    /// Whether all its traits are among these, or are ones that say nothing of behaviour.
    pub fn has_only(&self, names: &[&str]) -> bool {
        const MARKERS: &[&str] = &["Send", "Sync", "Sized", "Unpin"];
        self.traits()
            .map(get_last_name)
            .all(|name| names.contains(&&*name) || MARKERS.contains(&&*name))
    }

    /// Whether it must outlive the call. `#[async_trait]` adds a lifetime that only spans it.
    pub fn has_lifetime(&self) -> bool {
        self.0.iter().any(|bound| {
            matches!(bound, TypeParamBound::Lifetime(lifetime) if lifetime.ident != "async_trait")
        })
    }
}
