//! The helpers that need no feature of retry-core.

#![allow(dead_code, reason = "each test file uses its own share")]

pub use retry_core::*;
pub use std::time::Duration;

use std::sync::{
    Mutex,
    atomic::{AtomicU32, Ordering::SeqCst},
};

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const fn secs(secs: u64) -> Duration {
    Duration::from_secs(secs)
}

/// Counts the runs of a body.
#[derive(Debug, Default)]
pub struct Calls(AtomicU32);

impl Calls {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// This run's number, from 1.
    pub fn next(&self) -> u32 {
        self.0.fetch_add(1, SeqCst) + 1
    }

    /// Fails the first `failures` runs. Either side holds the run's number.
    pub fn fail(&self, failures: u32) -> Result<u32, u32> {
        let run = self.next();
        if run > failures { Ok(run) } else { Err(run) }
    }

    pub fn count(&self) -> u32 {
        self.0.load(SeqCst)
    }
}

/// A list that can grow behind `&`.
#[derive(Debug)]
pub struct Log<T>(Mutex<Vec<T>>);

impl<T> Log<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Busy,
    Fatal,
    Status(u16),
    RetryAfter(Duration),
    Timeout,
    Rejected,
    Unmet,
}

impl Fault {
    pub fn is_transient(&self) -> bool {
        *self != Self::Fatal
    }

    pub fn get_retry_after(&self) -> Option<Duration> {
        match self {
            Self::RetryAfter(delay) => Some(*delay),
            _ => None,
        }
    }
}

impl From<TimedOut> for Fault {
    fn from(_: TimedOut) -> Self {
        Self::Timeout
    }
}

impl From<NotReady> for Fault {
    fn from(_: NotReady) -> Self {
        Self::Unmet
    }
}

impl From<CircuitOpen> for Fault {
    fn from(_: CircuitOpen) -> Self {
        Self::Rejected
    }
}

/// Gives its faults in turn, then the run's number.
pub struct Script {
    faults: Vec<Fault>,
    pub calls: Calls,
}

impl Script {
    pub fn new(faults: impl Into<Vec<Fault>>) -> Self {
        Self { faults: faults.into(), calls: Calls::new() }
    }

    pub fn play(&self) -> Result<u32, Fault> {
        let run = self.calls.next();
        self.faults.get(run as usize - 1).map_or(Ok(run), |fault| Err(*fault))
    }
}

pub const JITTERS: [Jitter; 5] =
    [Jitter::Deterministic, Jitter::None, Jitter::Proportional, Jitter::Full, Jitter::Equal];
pub const RANDOM_JITTERS: [Jitter; 3] = [Jitter::Proportional, Jitter::Full, Jitter::Equal];

#[retry(max_retries = 0, breaker = breaker)]
pub fn try_once(breaker: &CircuitBreaker, succeeds: bool) -> Result<(), Fault> {
    if succeeds { Ok(()) } else { Err(Fault::Busy) }
}

pub fn failures_until_open(breaker: &CircuitBreaker) -> usize {
    (0..100_000).take_while(|_| try_once(breaker, false) == Err(Fault::Busy)).count()
}
