//! What the attribute and `retrying!` do with a function and its arguments.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/support/flaky_server.rs"]
mod flaky_server;

mod advice;
mod arguments;
mod as_written;
mod bindings;
mod expressions;
mod fields;
mod generic_arguments;
mod lints;
mod referents;
mod releases;
mod returned_futures;
mod shapes;
mod spellings;
mod stream_check;
