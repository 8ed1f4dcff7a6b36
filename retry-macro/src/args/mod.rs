//! The arguments of the attribute: parsed, and checked.

mod check;
mod keys;
mod list;
mod parse;

pub use check::check;
pub use keys::{Destination, KEYS, Key, Requirement, ValueKind};
pub use list::{Arg, Args, Value};
