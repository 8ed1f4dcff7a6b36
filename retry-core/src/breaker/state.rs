//! The states of a breaker, and the counter that orders them.

/// The state of a [`CircuitBreaker`](crate::CircuitBreaker). Needs the `std` feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CircuitState {
    /// Attempts run.
    Closed,
    /// Attempts are rejected.
    Open,
    /// The cooldown is over, and one probe at a time may run.
    HalfOpen,
}

/// Identifies when an attempt was admitted. It increases with each change of state, each probe, and
/// each bucket of a window. No attempt is admitted in epoch 0.
pub(crate) type Epoch = u32;
