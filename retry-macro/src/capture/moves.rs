//! Finds where a body visibly moves a binding, in a parsed copy of it.
//!
//! A move that it misses is only ever a compile error, which `clone(..)` fixes. One that it
//! reports wrongly costs a needless clone.

use super::{
    uses::{Certainty, Move, Use, Uses, may_consume_receiver},
    visitor::{MoveVisitor, Projection, Scope, as_place},
};
use crate::{
    input::{Input, filter_repeated_attrs},
    syntax::{
        for_each_binding, for_each_name, get_last_name, get_name, get_plain_name, is_known_copy,
        is_plain_data, mentions, strip_parens,
    },
};
use Certainty::{Definite, Possible};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::{
    Attribute, BinOp, Block, Expr, FieldValue, Item, Local, Macro, Member, Pat, Stmt, Token, UnOp,
    parse::{ParseStream, Parser, discouraged::Speculative},
    visit::{self, Visit},
};

/// Also returns every name in the attempt.
pub fn find(input: &Input) -> (Uses, BTreeSet<String>) {
    let mut bindings = input.bindings.iter();
    if bindings.all(|binding| {
        binding.mutability.is_none() && is_known_copy(&binding.ty) && is_plain_data(&binding.ty)
    }) {
        return Default::default();
    }
    let is_binding =
        |name: &str| input.bindings.iter().any(|binding| get_name(&binding.name) == name);
    find_uses(input.attempt.to_token_stream(), is_binding)
}

/// The variables and functions that `statements` name and do not declare.
pub fn find_free_names(statements: TokenStream) -> Uses {
    let is_lowercase = |name: &str| !name.starts_with(char::is_uppercase);
    let (mut uses, _) = find_uses(quote!({ #statements }), is_lowercase);
    uses.retain(|_, used| used.ident.is_some());
    uses
}

fn find_uses(block: TokenStream, is_tracked: impl Fn(&str) -> bool) -> (Uses, BTreeSet<String>) {
    let mut names = BTreeSet::new();
    for_each_name(block.clone(), &mut |name| _ = names.insert(name.to_owned()));
    let tracked = names.iter().filter(|name| is_tracked(name));
    let mut uses = tracked.map(|name| (name.clone(), Use::default())).collect();
    // A body that does not parse has no visible moves, and rustc reports what is wrong with it.
    if let Ok(body) = syn::parse2(block) {
        let has_cfg = names.contains("cfg") || names.contains("cfg_attr");
        let has_items = ["const", "type", "use"].iter().any(|keyword| names.contains(*keyword));
        let (scope, can_copy_patterns) = (Scope::default(), !has_cfg && !has_items);
        MoveVisitor { uses: &mut uses, has_cfg, can_copy_patterns, scope }.visit_block(&body);
    }
    (uses, names)
}

impl MoveVisitor<'_> {
    pub fn is_visible(&self, name: &str) -> bool {
        self.uses.contains_key(name) && !self.scope.shadowed.iter().any(|hidden| hidden == name)
    }

    fn get_use(&mut self, name: &str) -> Option<&mut Use> {
        self.is_visible(name).then(|| self.uses.get_mut(name))?
    }

    /// The use of the binding that the expression is, if it is one.
    pub fn whole(&mut self, expr: &Expr) -> Option<&mut Use> {
        self.get_use(&get_name(get_plain_name(expr)?))
    }

    /// Notes that `name`, or the field of it at `path`, is used as a value.
    fn moved(&mut self, name: &str, path: Vec<Member>, certainty: Certainty) {
        let Scope { cfgs, in_move_capture, is_in_custom_syntax, .. } = self.scope.clone();
        let Some(found) = self.get_use(name) else { return };
        found.is_captured |= in_move_capture;
        found.add_move(match in_move_capture {
            true => Move { path: Vec::new(), certainty: Definite, cfgs },
            false => Move {
                path,
                certainty: if is_in_custom_syntax { Possible } else { certainty },
                cfgs,
            },
        });
    }

    /// An expression that is used as a value if `certainty` is given, and else only borrowed or
    /// assigned to.
    fn operand(&mut self, expr: &Expr, certainty: Option<Certainty>) {
        let Some((ident, path)) = as_place(expr) else {
            return match strip_parens(expr) {
                Expr::Field(field) => self.place(&field.base),
                other => self.visit_expr(other),
            };
        };
        self.record_part(expr);
        let Scope { in_move_capture, is_in_custom_syntax, .. } = self.scope;
        let Some(found) = self.get_use(&get_name(ident)) else { return };
        found.ident = found.ident.take().or((!is_in_custom_syntax).then(|| ident.clone()));
        found.named.push(path.clone());
        if let Some(certainty) = certainty.or(in_move_capture.then_some(Definite)) {
            self.moved(&get_name(ident), path, certainty);
        }
    }

    fn place(&mut self, expr: &Expr) {
        self.operand(expr, None);
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        visit(self);
        self.scope = outer;
    }

    fn under_cfgs(&mut self, node: &impl ToTokens, visit: impl FnOnce(&mut Self)) {
        if !self.has_cfg {
            return visit(self);
        }
        let leading = |input: ParseStream| {
            let attrs = Attribute::parse_outer(input);
            input.parse::<TokenStream>().and(attrs)
        };
        let outer = self.scope.cfgs.clone();
        self.scope.cfgs.extend(
            leading.parse2(node.to_token_stream()).map(|attrs| filter_repeated_attrs(&attrs)),
        );
        visit(self);
        self.scope.cfgs = outer;
    }

    /// Visits whatever in a macro's input reads like an expression.
    fn macro_input(&mut self, input: ParseStream, consumes: bool) -> syn::Result<()> {
        while !input.is_empty() {
            let attempt = input.fork();
            if let Ok(expr) = attempt.parse::<Expr>() {
                input.advance_to(&attempt);
                self.macro_argument(&expr, consumes);
                if input.parse::<Token![,]>().is_ok() || input.parse::<Token![;]>().is_ok() {
                    continue;
                }
            } else if let TokenTree::Group(group) = input.parse()? {
                self.scope.is_in_custom_syntax = true;
                (|inner: ParseStream| self.macro_input(inner, false)).parse2(group.stream())?;
            }
            self.scope.is_in_custom_syntax = true;
        }
        Ok(())
    }

    /// Most macros, such as `format!`, `json!` and `info!`, borrow what they are given.
    fn macro_argument(&mut self, argument: &Expr, consumes: bool) {
        match argument {
            Expr::Assign(named) => self.macro_argument(&named.right, consumes),
            Expr::Array(list) => {
                list.elems.iter().for_each(|element| self.macro_argument(element, consumes))
            }
            Expr::Lit(format) => for_each_name(format.to_token_stream(), &mut |name| {
                if self.is_visible(name) && !name.starts_with(char::is_numeric) {
                    let ident = Ident::new(name, format.lit.span());
                    syn::parse2(quote!(#ident)).iter().for_each(|captured| self.place(captured));
                }
            }),
            _ => self.operand(argument, consumes.then_some(Definite)),
        }
    }
}

impl Visit<'_> for MoveVisitor<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.record_emptied(expr);
        match expr {
            Expr::Path(_) if get_plain_name(expr).is_none() => {}
            Expr::Path(_) | Expr::Field(_) => self.operand(expr, Some(Definite)),
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::RawAddr(syn::ExprRawAddr { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => self.place(expr),
            Expr::Index(index) => {
                self.place(&index.expr);
                self.visit_expr(&index.index);
            }
            Expr::Assign(assign) => {
                self.record_assignment(&assign.left);
                self.place(&assign.left);
                self.visit_expr(&assign.right);
            }
            Expr::Binary(binary) => {
                use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
                let compares = matches!(binary.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_));
                let assigns = binary.op.to_token_stream().to_string().ends_with('=');
                self.operand(&binary.left, (!compares && !assigns).then_some(Definite));
                self.operand(&binary.right, (!compares).then_some(Definite));
            }
            Expr::Call(call) => {
                self.whole(&call.func).into_iter().for_each(|found| found.is_called = true);
                self.place(&call.func);
                for argument in &call.args {
                    self.record_effect(&call.func, argument);
                    self.visit_expr(argument);
                }
            }
            Expr::MethodCall(call) => {
                let method = call.method.to_string();
                match self.whole(&call.receiver) {
                    // What a method does to a whole binding depends on its type.
                    Some(found) => {
                        found.methods.push(method);
                        self.place(&call.receiver);
                    }
                    None => {
                        // A name is only a convention, and a deep field may lie behind a `&mut`.
                        let is_deep =
                            as_place(&call.receiver).is_some_and(|place| place.1.len() > 1);
                        let certainty = may_consume_receiver(&method);
                        let certainty =
                            certainty.map(|certainty| if is_deep { Possible } else { certainty });
                        self.operand(&call.receiver, certainty);
                    }
                }
                for argument in &call.args {
                    self.record_effect(argument, &call.receiver);
                    self.visit_expr(argument);
                }
            }
            Expr::Unsafe(block) => self.scoped(|this| {
                this.scope.is_unsafe = true;
                this.visit_block(&block.block);
            }),
            Expr::Async(block) => self.scoped(|this| {
                this.scope.in_move_capture |= block.capture.is_some();
                this.visit_block(&block.block);
            }),
            Expr::Closure(closure) => self.scoped(|this| {
                this.scope.in_move_capture |= closure.capture.is_some();
                closure.inputs.iter().for_each(|input| this.bind(input, None));
                this.visit_expr(&closure.body);
            }),
            Expr::Let(test) => {
                self.operand(&test.expr, get_move_certainty(&test.pat));
                self.bind(&test.pat, self.project(&test.expr));
            }
            Expr::If(branch) => {
                self.scoped(|this| {
                    this.visit_expr(&branch.cond);
                    this.visit_block(&branch.then_branch);
                });
                branch.else_branch.iter().for_each(|(_, other)| self.visit_expr(other));
            }
            Expr::While(repeat) => self.scoped(|this| visit::visit_expr_while(this, repeat)),
            Expr::ForLoop(each) => {
                self.visit_expr(&each.expr);
                self.scoped(|this| {
                    this.bind(&each.pat, this.project(&each.expr).map(Projection::into_element));
                    this.visit_block(&each.body);
                });
            }
            Expr::Match(choice) => {
                let taken = choice.arms.iter().filter_map(|arm| get_move_certainty(&arm.pat));
                self.operand(&choice.expr, taken.max());
                for arm in &choice.arms {
                    self.scoped(|this| {
                        this.bind(&arm.pat, this.project(&choice.expr));
                        this.under_cfgs(arm, |this| this.visit_arm(arm));
                    });
                }
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_field_value(&mut self, field: &FieldValue) {
        self.under_cfgs(field, |this| this.visit_expr(&field.expr));
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        self.under_cfgs(statement, |this| visit::visit_stmt(this, statement));
    }

    fn visit_block(&mut self, block: &Block) {
        self.scoped(|this| visit::visit_block(this, block));
    }

    fn visit_local(&mut self, local: &Local) {
        let Some(init) = &local.init else { return self.bind(&local.pat, None) };
        let certainty = get_move_certainty(&local.pat);
        match (
            as_place(&init.expr).filter(|_| init.diverge.is_none()),
            get_struct_fields(&local.pat),
        ) {
            (Some((owner, path)), Some(fields)) if path.is_empty() => {
                for syn::FieldPat { member, pat, .. } in fields {
                    self.operand(&syn::parse_quote!(#owner.#member), get_move_certainty(pat));
                }
            }
            // The pattern names only a part of the place.
            (Some((owner, path)), _) if certainty == Some(Possible) => {
                self.moved(&get_name(owner), path, Possible);
            }
            _ => self.operand(&init.expr, certainty),
        }
        init.diverge.iter().for_each(|(_, other)| self.visit_expr(other));
        // The type of `let x = y.as_mut()` may come from a later use, and `iter_mut` makes a stream.
        let is_adapter = matches!((&local.pat, strip_parens(&init.expr)), (Pat::Ident(_), Expr::MethodCall(call))
            if call.method == "as_mut" || call.method == "iter_mut");
        self.bind(&local.pat, self.project(&init.expr).filter(|_| !is_adapter));
    }

    fn visit_macro(&mut self, call: &Macro) {
        let mut names = Vec::new();
        for_each_name(call.tokens.clone(), &mut |name| {
            names.extend(self.is_visible(name).then(|| name.to_owned()));
        });
        match &*get_last_name(&call.path) {
            _ if names.is_empty() && self.scope.aliases.is_empty() => {}
            "stringify" | "macro_rules" => {}
            _ if self.scope.in_move_capture => {
                for name in names {
                    self.get_use(&name).into_iter().for_each(|found| found.named.push(Vec::new()));
                    self.moved(&name, Vec::new(), Definite);
                }
            }
            // Its fields may not exist.
            _ if self.has_cfg && mentions(call.tokens.clone(), "cfg") => {}
            // The rest is a pattern.
            "matches" => {
                _ = call.parse_body_with(|input: ParseStream| {
                    self.place(&input.parse()?);
                    input.parse::<TokenStream>()
                })
            }
            name => self.scoped(|this| {
                let consumes = ["vec", "dbg", "join", "try_join", "pin"].contains(&name);
                _ = call.parse_body_with(|input: ParseStream| this.macro_input(input, consumes));
            }),
        }
    }

    /// A nested item cannot see the function's bindings.
    fn visit_item(&mut self, _: &Item) {}
}

/// The fields of `Name { a, b }`.
fn get_struct_fields(pattern: &Pat) -> Option<impl Iterator<Item = &syn::FieldPat>> {
    let Pat::Struct(syn::PatStruct { path, fields, .. }) = pattern else { return None };
    let has_attrs = fields.iter().any(|field| !field.attrs.is_empty());
    (path.segments.len() == 1 && !has_attrs).then(|| fields.iter())
}

/// `y`, `(y, z)` and `Some(y)` either move the matched value or prove it `Copy`. Other patterns may only
/// copy a part out of it.
fn get_move_certainty(pattern: &Pat) -> Option<Certainty> {
    match pattern {
        Pat::Guard(syn::PatGuard { pat, .. }) | Pat::Type(syn::PatType { pat, .. }) => {
            get_move_certainty(pat)
        }
        Pat::Tuple(all)
            if all.elems.iter().all(|element| get_move_certainty(element) == Some(Definite)) =>
        {
            Some(Definite)
        }
        Pat::TupleStruct(some) if some.path.is_ident("Some") => {
            get_move_certainty(some.elems.first()?)
        }
        _ => {
            let mut binds_by_value = false;
            for_each_binding(pattern, &mut |binding| binds_by_value |= binding.by_ref.is_none());
            binds_by_value.then_some(if matches!(pattern, Pat::Ident(_)) {
                Definite
            } else {
                Possible
            })
        }
    }
}
