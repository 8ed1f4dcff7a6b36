//! A hint for the optimizer.

/// Keeps rare work, and the registers that it needs, out of the code of a success.
#[cold]
#[inline(never)]
pub(crate) fn cold<T>(work: impl FnOnce() -> T) -> T {
    work()
}
