//! All of serde. The readers are written by hand, because a derived one leaves it to the format to name
//! the key of a wrong value, and JSON does not.

mod read;
mod table;
mod value;
mod write;

use crate::Jitter;

const JITTER_NAMES: [&str; 5] = ["deterministic", "none", "proportional", "full", "equal"];
const JITTERS: [Jitter; 5] =
    [Jitter::Deterministic, Jitter::None, Jitter::Proportional, Jitter::Full, Jitter::Equal];
