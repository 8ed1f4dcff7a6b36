//! Both kinds of breaker against their rules, in the simplest reference model.

use crate::common::{
    CircuitState::{Closed, HalfOpen, Open},
    Fault::*,
    *,
};
use smol::future::poll_once;
use std::{cell::Cell, future::poll_fn, rc::Rc, sync::Arc, task::Poll};

type Reply = Result<u32, Fault>;

/// One attempt, which ends when `reply` is set. `Fatal` and `Ok(0)` are answers, and so successes to
/// the breaker. `Status(0)` is followed by a retry.
#[retry(max_retries = 1, when = Fault::is_transient, until = |value| *value != 0, until_else = Ok, breaker = breaker,
        delay = |event| (event.error() == Some(&Status(0))).then_some(Duration::ZERO), sleeper = |_| async {})]
async fn call(breaker: &CircuitBreaker, reply: Rc<Cell<Option<Reply>>>) -> Reply {
    poll_fn(|_| reply.take().map_or(Poll::Pending, Poll::Ready)).await
}

/// Times are in seconds, so a window of 10 has no rounding.
const WINDOW: u64 = 10;

#[derive(Clone, Copy)]
enum Rule {
    ConsecutiveFailures(usize),
    Rate { percent: usize, min_attempts: usize },
}

struct Model {
    rule: Rule,
    cooldown: u64,
    state: CircuitState,
    changes: u32,
    changed_at: u64,
    starts: Vec<u64>,
    /// Of each attempt that has ended: when it started, and whether it failed.
    outcomes: Vec<(u64, bool)>,
    is_forced: bool,
    /// At the last end there were failures enough, and only starts were lacking.
    lacked_starts: bool,
    /// The attempt that holds the slot, and since when.
    probe: Option<(u32, u64)>,
}

impl Model {
    fn new(rule: Rule, cooldown: u64, state: CircuitState, changes: u32, changed_at: u64) -> Self {
        let (starts, outcomes) = Default::default();
        Self {
            rule,
            cooldown,
            state,
            changes,
            changed_at,
            starts,
            outcomes,
            is_forced: false,
            lacked_starts: false,
            probe: None,
        }
    }

    fn state(&self, now: u64) -> CircuitState {
        if self.state == Open && !self.is_forced && now >= self.changed_at + self.cooldown {
            HalfOpen
        } else {
            self.state
        }
    }

    fn change(&mut self, state: CircuitState, now: u64) {
        *self = Self::new(self.rule, self.cooldown, state, self.changes + 1, now);
    }

    fn force_open(&mut self, now: u64) {
        self.change(Open, now);
        self.is_forced = true;
    }

    fn admit(&mut self, attempt: u32, now: u64) -> bool {
        if self.state(now) != self.state {
            self.change(HalfOpen, now);
        }
        self.starts.push(now);
        let may_probe = self.state == HalfOpen
            && self.probe.is_none_or(|(_, since)| now >= since + self.cooldown);
        if may_probe {
            self.probe = Some((attempt, now));
        }
        may_probe || self.state == Closed
    }

    fn retry_in(&self, now: u64) -> Option<Duration> {
        let is_cooling = self.state(now) == Open && !self.is_forced;
        is_cooling.then(|| secs(self.changed_at + self.cooldown - now))
    }

    /// `None` is an attempt that was dropped.
    fn finish(&mut self, (attempt, started): (u32, u64), reply: Option<Reply>, now: u64) {
        let has_failed = matches!(reply, Some(Err(Busy | Status(_))));
        let state = self.state;
        match state {
            _ if reply.is_none() => self.probe = self.probe.filter(|probe| probe.0 != attempt),
            Closed if !self.trips(started, has_failed) => {}
            HalfOpen if !has_failed => self.change(Closed, now),
            _ => self.change(Open, now),
        }
    }

    fn trips(&mut self, started: u64, has_failed: bool) -> bool {
        let last = self.outcomes.iter().map(|end| end.0).fold(started, u64::max);
        self.outcomes.push((started, has_failed));
        let is_inside = |at: u64| at <= last && last < at + WINDOW;
        match self.rule {
            Rule::ConsecutiveFailures(limit) => {
                self.outcomes.iter().rev().take_while(|end| end.1).count() >= limit
            }
            Rule::Rate { .. } if !is_inside(started) || (!has_failed && !self.lacked_starts) => {
                false
            }
            Rule::Rate { percent, min_attempts } => {
                let started = self.starts.iter().filter(|at| is_inside(**at)).count();
                let failed = self.outcomes.iter().filter(|end| end.1 && is_inside(end.0)).count();
                self.lacked_starts = failed * 100 >= percent * started.max(min_attempts);
                self.lacked_starts && started >= min_attempts
            }
        }
    }
}

async fn check_history(seed: u64, clock: &FakeClock) -> u32 {
    let mut random = fastrand::Rng::with_seed(seed);
    let (count, percent, cooldown) = (random.u32(1..8), random.u32(1..9) * 10, random.u64(1..6));
    let (breaker, rule) = if seed & 1 == 0 {
        (CircuitBreaker::new(count, secs(cooldown)), Rule::ConsecutiveFailures(count as usize))
    } else {
        let rate = f64::from(percent) / 100.0;
        let rule = Rule::Rate { percent: percent as usize, min_attempts: count as usize };
        (CircuitBreaker::failure_rate(rate, count, secs(WINDOW), secs(cooldown)), rule)
    };
    let mut model = Model::new(rule, cooldown, Closed, 0, 0);
    let (mut now, mut in_flight) = (0, Vec::new());
    let (told, mut states) = (Arc::new(Log::new()), vec![Closed]);
    let log = told.clone();
    breaker.on_change(move |state| log.push(state));
    for attempt in 0..300 {
        match random.u8(..100) {
            0..40 => {
                let reply = Rc::new(Cell::new(None));
                let mut call = Box::pin(call(&breaker, reply.clone()));
                // A rejection yields once.
                let polls = [poll_once(&mut call).await, poll_once(&mut call).await];
                let is_admitted = model.admit(attempt, now);
                assert_eq!(polls, [None, (!is_admitted).then_some(Err(Rejected))], "seed {seed}");
                let running = ((attempt, now), Some(model.changes), false, reply, call);
                in_flight.extend(is_admitted.then_some(running));
            }
            40..80 if !in_flight.is_empty() => {
                let (start, changes, is_retry, reply, mut call) =
                    in_flight.swap_remove(random.usize(..in_flight.len()));
                let replies = [Ok(1), Ok(0), Err(Busy), Err(Busy), Err(Status(0)), Err(Fatal)];
                let given = random.choice(replies).filter(|_| random.u8(..6) > 0);
                reply.set(given);
                let ended = poll_once(&mut call).await;
                if changes == Some(model.changes) {
                    model.finish(start, given, now);
                }
                states.push(model.state);
                let is_granted =
                    given == Some(Err(Status(0))) && !is_retry && model.state(now) != Open;
                assert_eq!(ended, given.filter(|_| !is_granted), "seed {seed}");
                if is_granted {
                    // The breaker may open during the delay. The retry runs all the same.
                    if random.u8(..4) == 0 {
                        breaker.force_open();
                        model.force_open(now);
                    }
                    assert_eq!(poll_once(&mut call).await, None);
                    let counts = model.admit(attempt, now).then_some(model.changes);
                    in_flight.push(((attempt, now), counts, true, reply, call));
                }
            }
            80 => {
                breaker.force_open();
                model.force_open(now);
            }
            81..86 if model.is_forced || random.u8(..5) == 0 => {
                breaker.reset();
                model.change(Closed, now);
            }
            _ => {
                now += 1;
                clock.advance(secs(1));
            }
        }
        states.push(model.state);
        let expected = (model.state(now), model.retry_in(now));
        assert_eq!((breaker.state(), breaker.retry_in()), expected, "seed {seed}");
    }
    states.dedup();
    assert_eq!(told.take(), states[1..], "seed {seed}");
    model.changes
}

#[test]
fn random_histories_match_the_model() {
    let mut changes = [0; 2];
    for seed in 0..600 {
        let clock = FakeClock::new();
        changes[seed as usize % 2] += smol::block_on(clock.run_async(check_history(seed, &clock)));
    }
    assert!(changes.iter().all(|count| *count > 3000), "{changes:?}");
}
