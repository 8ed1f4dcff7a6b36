//! What an attempt does with each binding.

use proc_macro2::{Ident, Span, TokenStream};
use std::collections::BTreeMap;
use syn::Member;

/// By name. A binding that the attempt does not mention has no entry.
pub type Uses = BTreeMap<String, Use>;

#[derive(Default)]
pub struct Use {
    /// Its name, with the hygiene that it has in the body.
    pub ident: Option<Ident>,
    /// The path of each place that the body names. An empty one is the whole.
    pub named: Vec<Vec<Member>>,
    /// Its fields that the body names, directly or through a pattern, by their source text.
    pub parts: BTreeMap<String, Part>,
    pub moves: Vec<Move>,
    /// The methods that are called on it.
    pub methods: Vec<String>,
    pub is_called: bool,
    pub is_assigned: bool,
    /// A `move` closure or block takes it.
    pub is_captured: bool,
    /// Where it or a field goes to a function such as `drop`.
    pub released: Option<Span>,
    /// That function is one of `Arc` or `Rc`.
    pub needs_only_owner: bool,
    /// Where `drain` or `mem::take` empties it or a field.
    pub emptied: Option<Span>,
}

pub struct Part {
    /// Statements that bind the root of `place`, if a pattern does.
    pub bindings: TokenStream,
    pub place: TokenStream,
    pub cfgs: TokenStream,
}

/// A use as a value, which is a move unless the type is `Copy`.
#[derive(Clone)]
pub struct Move {
    /// Of a field. An empty one is the whole.
    pub path: Vec<Member>,
    pub certainty: Certainty,
    /// Under these the use exists.
    pub cfgs: TokenStream,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It gets a backup if it is `Clone`, and no error if it is not.
    Possible,
    Definite,
}

impl Use {
    pub fn add_move(&mut self, mut new: Move) {
        // Further down there may be a pointer, behind which nothing may be restored.
        if new.certainty == Certainty::Possible {
            new.path.truncate(1);
        }
        let key = |moved: &Move| (moved.path.clone(), moved.certainty, moved.cfgs.to_string());
        if self.moves.iter().all(|old| key(old) != key(&new)) {
            self.moves.push(new);
        }
    }

    pub fn whole(&self) -> Option<Certainty> {
        self.moves.iter().filter(|moved| moved.path.is_empty()).map(|moved| moved.certainty).max()
    }
}

/// Decides by naming convention, and by the methods of `Option`, `Result` and `Iterator` whose names no
/// standard collection uses for a borrow.
pub fn may_consume_receiver(method: &str) -> Option<Certainty> {
    const UNWRAPS: &str = "unwrap unwrap_or unwrap_or_else unwrap_or_default ok_or ok_or_else";
    const ADAPTERS: &str = "and and_then build chain cloned collect copied enumerate expect filter \
        filter_map finish flat_map flatten fold for_each inspect is_none_or is_ok_and is_some_and \
        map map_err map_or map_or_else ok or or_else peekable rev skip step_by sum transpose unzip \
        xor zip";
    let is_in = |list: &str| list.split(' ').any(|name| name == method);
    if method.trim_start_matches("try_").split('_').next() == Some("into") || is_in(UNWRAPS) {
        return Some(Certainty::Definite);
    }
    is_in(ADAPTERS).then_some(Certainty::Possible)
}
