//! Probes of the types of arguments, which a macro cannot see, and the operations on the resulting tags.

mod backup;
mod borrow;
mod contents;
mod probe;
mod referent;
mod sleeper;
mod static_branch;

pub use {backup::*, borrow::*, contents::*, probe::*, referent::*, sleeper::*, static_branch::*};
