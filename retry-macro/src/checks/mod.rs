//! The compile errors for arguments that a retry would mishandle.

mod release;
mod streams;
