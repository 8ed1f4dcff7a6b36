//! Which rate to keep. It reads no clock, and all rates are in attempts a second.
//!
//! The results of attempts form *cycles*, each of which ends with a rate-limited error. That gives an
//! estimate of the service's limit. The next cycle starts just below the estimate, and each success
//! raises the rate along a curve that is flat at first and then ever steeper:
//!
//! ```text
//! rate = limit * (1 + MARGIN * ((successes / period)^1.5 - 1))
//! ```
//!
//! The constants were tuned on the `rate_limits` benchmark.

use core::time::Duration;

/// The rate after the first rate-limited error, when there is no estimate yet.
const INITIAL_RATE: f64 = 1.0;
/// The most that one success adds to the rate, below the estimate and above it. A constant increase
/// for each success is exponential growth in time.
const MAX_INCREASE_BELOW_LIMIT: f64 = 2.0;
const MAX_INCREASE_ABOVE_LIMIT: f64 = 0.5;
/// How far below the estimate a cycle starts.
const MARGIN: f64 = 0.05;
/// The `period` is at least this many successes, and between 1 s and this many seconds of them.
const MIN_PERIOD: f64 = 5.0;
const MAX_PERIOD_SECONDS: f64 = 10.0;
/// While the service accepts nothing, each error divides the rate by this, down to the minimum.
const OUTAGE_DIVISOR: f64 = 4.0;
const MIN_OUTAGE_RATE: f64 = 1.0 / 20.0;
/// Below this rate, the accepted rate is taken for the limit. One more rejection costs seconds there.
const LOW_RATE: f64 = 4.0;
/// Once an estimate has been above `INITIAL_RATE`, each is at least this share of the one before.
const MIN_LIMIT_SHARE: f64 = 0.5;
/// A longer time without attempts says nothing about the limit, and counts as this.
const MAX_IDLE_TIME: Duration = Duration::from_secs(1);

/// A throttle's admission of one attempt. They are numbered in order, from 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slot(u64);

impl Slot {
    /// For an attempt that started before there was any rate.
    pub(crate) const UNPACED: Self = Self(0);
}

pub(super) struct Controller {
    max_rate: f64,
    rate: f64,
    /// The estimate. It and both rates are infinite until something is known.
    limit: f64,
    /// The least that the next estimate may be.
    min_limit: f64,
    /// The successes that the curve takes to reach `limit`.
    period: f64,
    success_count: f64,
    cycle_start: Duration,
    /// The results of earlier slots are from before the last decrease, and change no rate.
    first_slot: u64,
    next_slot: u64,
    /// Whether the last attempt had to wait. If not, its success shows nothing about a higher rate.
    is_saturated: bool,
}

impl Controller {
    pub(super) fn new(max_rate: f64, now: Duration) -> Self {
        Self {
            max_rate,
            rate: max_rate,
            limit: max_rate,
            min_limit: 0.0,
            period: MIN_PERIOD,
            success_count: MIN_PERIOD,
            cycle_start: now,
            first_slot: max_rate.is_finite().into(),
            next_slot: 1,
            is_saturated: false,
        }
    }

    pub(super) fn get_rate(&self) -> f64 {
        self.rate
    }

    /// `idle_time` is how long the slot was free before the attempt took it.
    #[inline]
    pub(super) fn issue_slot(&mut self, has_waited: bool, idle_time: Duration) -> Slot {
        if idle_time > MAX_IDLE_TIME {
            self.cycle_start += idle_time - MAX_IDLE_TIME;
        }
        self.is_saturated = has_waited;
        self.next_slot += 1;
        Slot(self.next_slot - 1)
    }

    /// Returns whether the rate has changed.
    #[inline]
    pub(super) fn record_success(&mut self, slot: Slot) -> bool {
        if slot.0 < self.first_slot || !self.is_saturated || self.rate == self.max_rate {
            return false;
        }
        self.success_count += 1.0;
        let curve =
            self.limit * (1.0 + MARGIN * ((self.success_count / self.period).powf(1.5) - 1.0));
        let increase = if self.rate > self.limit {
            MAX_INCREASE_ABOVE_LIMIT
        } else {
            MAX_INCREASE_BELOW_LIMIT
        };
        self.rate = curve.min(self.rate + increase).min(self.max_rate);
        true
    }

    /// Returns whether the rate has changed.
    pub(super) fn record_rate_limit(&mut self, slot: Slot, now: Duration) -> bool {
        let Some(accepted_count) = slot.0.checked_sub(self.first_slot) else { return false };
        self.first_slot = self.next_slot;
        if self.rate.is_infinite() {
            self.rate = INITIAL_RATE;
        } else if accepted_count == 0 {
            // There is nothing to estimate from, so the cycle continues.
            self.rate = (self.rate / OUTAGE_DIVISOR).max(MIN_OUTAGE_RATE.min(self.rate));
        } else {
            self.start_cycle(accepted_count as f64, now);
        }
        true
    }

    fn start_cycle(&mut self, accepted_count: f64, now: Duration) {
        // The limit lies between the rate that the service has accepted and the one that it rejected.
        let accepted_rate =
            (accepted_count / now.saturating_sub(self.cycle_start).as_secs_f64()).min(self.rate);
        let estimate = if self.rate < LOW_RATE {
            accepted_rate
        } else {
            accepted_rate.sqrt() * self.rate.sqrt()
        };
        // Another client of the service may have starved this one for a moment.
        self.limit = estimate.max(self.min_limit);
        if self.min_limit > 0.0 || self.limit > INITIAL_RATE {
            self.min_limit = self.limit * MIN_LIMIT_SHARE;
        }
        // The more attempts an estimate rests on, the longer it is trusted.
        self.period =
            accepted_count.clamp(self.limit, self.limit * MAX_PERIOD_SECONDS).max(MIN_PERIOD);
        self.rate = self.limit * (1.0 - MARGIN);
        (self.success_count, self.cycle_start) = (0.0, now);
    }
}
