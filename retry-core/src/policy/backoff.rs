//! The formula for the delays, in nanoseconds that saturate at 584 years.

use super::jitter;
use core::time::Duration;

/// How delays are spread.
///
/// Below, `n` is 0 for the first retry, `e` is `base * multiplier^n`, and `cap` is the maximum
/// delay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Jitter {
    /// `min(e + 0.1 * base * n, cap)`, with no randomness.
    #[default]
    Deterministic,
    /// `min(e, cap)`.
    None,
    /// `d` plus a random 0 to 10% of `d`, where `d` is `min(e, cap / 1.1)`.
    Proportional,
    /// Random in `0..=min(e, cap)`. Delays are half as long on average.
    Full,
    /// Random in the upper half of `0..=min(e, cap)`.
    Equal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Backoff {
    pub(crate) base_ns: u64,
    pub(crate) cap_ns: u64,
    pub(crate) multiplier: f64,
    pub(crate) jitter: Jitter,
    pub(crate) seed: Option<u64>,
}

impl Backoff {
    /// The delay before retry `n`, counted from 0.
    // Inlined with its helpers, it folds a function's literals, which makes a failure cheaper.
    #[inline(always)]
    pub(crate) fn compute_delay(&self, n: u32) -> Duration {
        let (base, cap) = (self.base_ns, self.cap_ns);
        let grown = grow(base, self.multiplier, n).min(cap);
        Duration::from_nanos(match self.jitter {
            Jitter::Deterministic => {
                grown.saturating_add(base.saturating_mul(n.into()) / 10).min(cap)
            }
            Jitter::None => grown,
            Jitter::Proportional => {
                let minimum = grown.min(cap - cap.div_ceil(11));
                minimum + jitter::draw_up_to(minimum / 10, self.seed, n)
            }
            Jitter::Full => jitter::draw_up_to(grown, self.seed, n),
            Jitter::Equal => grown - jitter::draw_up_to(grown / 2, self.seed, n),
        })
    }

    /// Clients that got the same `retry_after` should not all retry at once.
    #[inline]
    pub(crate) fn add_jitter(&self, retry_after: Duration, n: u32) -> Duration {
        if matches!(self.jitter, Jitter::Deterministic | Jitter::None) {
            return retry_after;
        }
        retry_after.saturating_add(Duration::from_nanos(jitter::draw_up_to(
            nanos(retry_after) / 10,
            self.seed,
            n,
        )))
    }
}

#[inline(always)]
pub(crate) const fn nanos(time: Duration) -> u64 {
    time.as_secs().saturating_mul(1_000_000_000).saturating_add(time.subsec_nanos() as u64)
}

/// `base * multiplier^n`, exact for a whole multiplier.
#[inline(always)]
fn grow(base: u64, multiplier: f64, n: u32) -> u64 {
    if multiplier == 2.0 && n < u64::BITS {
        return base.saturating_mul(1 << n);
    }
    grow_by_any(base, multiplier, n)
}

#[inline]
fn grow_by_any(base: u64, multiplier: f64, n: u32) -> u64 {
    let integer = multiplier as u64;
    if integer as f64 == multiplier {
        return base.saturating_mul(integer.saturating_pow(n));
    }
    // The cast saturates, and turns the NaN of zero times infinity into zero.
    (base as f64 * power(multiplier, n) + 0.5) as u64
}

/// By squaring, because `core` has no `powi`.
fn power(mut square: f64, mut exponent: u32) -> f64 {
    let mut power = 1.0;
    while exponent != 0 {
        if exponent % 2 == 1 {
            power *= square;
        }
        square *= square;
        exponent /= 2;
    }
    power
}
