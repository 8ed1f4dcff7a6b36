//! The two rules by which a closed breaker opens.

use super::state::Epoch;
use crate::time::clock::ClockInstant;
use core::time::Duration;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    ConsecutiveFailures(u32),
    Rate { rate: f64, min_attempts: u32, window: Duration },
}

/// A rule, and what it has counted since the breaker closed.
#[derive(Debug)]
pub(super) struct FailureCounter {
    pub(super) rule: Rule,
    consecutive_failures: u32,
    /// Oldest first.
    buckets: VecDeque<Bucket>,
    /// The window ends with this bucket, the newest in which an attempt started that has ended. So
    /// while a service hangs, the window waits for the attempts in it, however long they take.
    window_end: Epoch,
    /// The failures suffice, and only `min_attempts` keeps the breaker closed.
    is_below_min_attempts: bool,
}

/// The attempts that started within a tenth of the window, and how many of them have failed.
#[derive(Debug)]
struct Bucket {
    epoch: Epoch,
    started_at: ClockInstant,
    /// When it stops counting new attempts.
    ends_at: Option<ClockInstant>,
    started: u64,
    failed: u64,
}

/// While no attempt ends, buckets accumulate. At this count the last one takes every start.
const MAX_BUCKETS: usize = 100;

impl FailureCounter {
    pub(super) fn new(rule: Rule) -> Self {
        Self {
            rule,
            consecutive_failures: 0,
            buckets: VecDeque::new(),
            window_end: 0,
            is_below_min_attempts: false,
        }
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.rule);
    }

    pub(super) fn counts_starts(&self) -> bool {
        matches!(self.rule, Rule::Rate { .. })
    }

    /// Raises `epoch` if a new bucket begins.
    #[inline]
    pub(super) fn count_start(&mut self, epoch: &mut Epoch) {
        let Rule::Rate { window, .. } = self.rule else { return };
        let (now, is_full) = (ClockInstant::now(), self.buckets.len() == MAX_BUCKETS);
        if let Some(last) = self.buckets.back_mut() {
            // Comparing instants is much cheaper than subtracting them.
            let is_current = last.started_at <= now && last.ends_at.is_none_or(|end| now < end);
            if !is_current && now.since(last.started_at).is_none() {
                self.reset();
            } else if is_current || is_full {
                return last.started += 1;
            }
        }
        *epoch = epoch.saturating_add(1);
        self.buckets.push_back(Bucket {
            epoch: *epoch,
            started_at: now,
            ends_at: now.checked_add((window / 10).max(Duration::from_nanos(1))),
            started: 1,
            failed: 0,
        });
    }

    /// An attempt without a result must not lower the failure rate.
    pub(super) fn discard_start(&mut self, epoch: Epoch) {
        if let Some(bucket) = self.buckets.iter_mut().rfind(|bucket| bucket.epoch == epoch) {
            bucket.started = bucket.started.saturating_sub(1);
        }
    }

    pub(super) fn has_failures(&self) -> bool {
        self.consecutive_failures > 0 || self.buckets.iter().any(|bucket| bucket.failed > 0)
    }

    /// Takes in the success or failure of an attempt of `epoch`.
    pub(super) fn opens_after(&mut self, epoch: Epoch, has_failed: bool) -> bool {
        match self.rule {
            Rule::ConsecutiveFailures(limit) => {
                self.consecutive_failures =
                    if has_failed { self.consecutive_failures + 1 } else { 0 };
                has_failed && self.consecutive_failures >= limit
            }
            Rule::Rate { rate, min_attempts, window } => {
                let Some(own) = self.buckets.iter_mut().rfind(|bucket| bucket.epoch == epoch)
                else {
                    return false;
                };
                own.failed += u64::from(has_failed);
                let started_at = own.started_at;
                self.window_end = self.window_end.max(epoch);
                self.buckets.retain(|bucket| {
                    started_at
                        .since(bucket.started_at)
                        .is_none_or(|age| age.is_zero() || age < window)
                });

                let inside =
                    || self.buckets.iter().take_while(|bucket| bucket.epoch <= self.window_end);
                let sum = |count: fn(&Bucket) -> u64| inside().map(count).sum::<u64>() as f64;
                let (started, failed) = (sum(|bucket| bucket.started), sum(|bucket| bucket.failed));
                let minimum = f64::from(min_attempts);
                let is_rate_reached = failed > 0.0 && failed / started.max(minimum) >= rate;
                let may_open = has_failed || self.is_below_min_attempts;
                self.is_below_min_attempts = is_rate_reached && may_open;
                self.is_below_min_attempts && started >= minimum
            }
        }
    }

    /// The last epoch from which a success would change nothing, given the current one.
    pub(super) fn last_ignorable_success_epoch(&self, current: Epoch) -> Epoch {
        match self.rule {
            _ if self.consecutive_failures > 0 || self.is_below_min_attempts => 0,
            Rule::ConsecutiveFailures(_) => current,
            Rule::Rate { .. } => self.window_end,
        }
    }
}
