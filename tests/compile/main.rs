//! The tests that run the compiler.

mod differential;
mod ui;
