//! The calls of the standard library that drop, unwrap, replace or empty their argument.

use super::visitor::MoveVisitor;
use crate::syntax::{get_plain_name, strip_parens};
use syn::{Expr, spanned::Spanned};

impl MoveVisitor<'_> {
    /// Notes each binding that `function` gets in `given`, if that is a function such as `drop`.
    pub fn record_effect(&mut self, function: &Expr, given: &Expr) {
        let Some(effect) = get_effect(function) else { return };
        match (strip_parens(given), effect) {
            (Expr::Tuple(all), _) => {
                all.elems.iter().for_each(|element| self.record_effect(function, element))
            }
            (Expr::Reference(_), Effect::Drop) => {}
            (Expr::Reference(borrow), Effect::Replace) => self.record_assignment(&borrow.expr),
            (_, Effect::Replace) => {}
            _ => {
                if let Some(found) = self.get_owner(given) {
                    found.released = Some(given.span());
                    found.needs_only_owner = effect == Effect::Unwrap;
                }
            }
        }
    }

    pub fn record_assignment(&mut self, target: &Expr) {
        self.whole(target).into_iter().for_each(|found| found.is_assigned = true);
    }

    /// Notes the `x` of `x.drain(..)`, `mem::take(x)` and `mem::replace(x, Vec::new())`.
    pub fn record_emptied(&mut self, expr: &Expr) {
        let is_empty =
            |value| matches!(strip_parens(value), Expr::Call(call) if call.args.is_empty());
        let is_mut = |arg: &Expr| matches!(arg, Expr::Reference(reference) if reference.mutability.is_some());
        let target = match expr {
            Expr::MethodCall(call) if call.method == "drain" => Some(&*call.receiver),
            Expr::Call(call) if get_effect(&call.func) == Some(Effect::Replace) => {
                // Without `mem::` it may be any function, unless it visibly takes a `&mut`.
                let target = call
                    .args
                    .first()
                    .filter(|arg| get_plain_name(&call.func).is_none() || is_mut(arg));
                target.filter(|_| call.args.iter().skip(1).all(is_empty))
            }
            _ => None,
        };
        if let Some(found) = target.and_then(|target| self.get_owner(target)) {
            found.emptied = Some(expr.span());
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Drop,
    /// It needs the only owner of an `Arc` or `Rc`.
    Unwrap,
    Replace,
}

fn get_effect(function: &Expr) -> Option<Effect> {
    let Expr::Path(path) = strip_parens(function) else { return None };
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    match (&*names.next()?, names.next().as_deref()) {
        ("drop" | "forget", None | Some("mem")) => Some(Effect::Drop),
        ("into_inner" | "try_unwrap" | "get_mut", Some("Arc" | "Rc")) => Some(Effect::Unwrap),
        ("take" | "replace" | "swap", None | Some("mem")) => Some(Effect::Replace),
        _ => None,
    }
}
