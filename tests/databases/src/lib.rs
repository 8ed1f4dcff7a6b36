//! The transaction recipe, where the tests can run it against a real server.

pub mod transfer;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/databases.md")]
mod manual {}
