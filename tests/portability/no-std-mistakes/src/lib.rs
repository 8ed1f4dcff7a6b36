//! Makes the cases in `tests/ui` depend on the build script.

#![no_std]
