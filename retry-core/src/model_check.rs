//! Checks the breaker, the budget and the throttle, through the attribute, under every schedule of two threads
//! and many of three. In this crate's unit tests their locks and atomics are shuttle's.
//!
//! Shuttle treats every atomic as `SeqCst`, so it does not model weak memory orders.

use crate::{
    CircuitBreaker, CircuitOpen, CircuitState, Policy, Retry, RetryBudget, Throttle, TimedOut,
    retry, testing::FakeClock,
};
use core::{
    sync::atomic::{AtomicU32, Ordering::SeqCst},
    time::Duration,
};
use shuttle::thread;
use std::{sync::Arc, vec::Vec};

const COOLDOWN: Duration = Duration::from_secs(30);
const DOWN: Result<(), Option<CircuitOpen>> = Err(None);

#[retry(crate = crate, max_retries = 0, breaker = breaker)]
fn guarded(
    breaker: &CircuitBreaker,
    body: impl Fn() -> Result<(), Option<CircuitOpen>>,
) -> Result<(), Option<CircuitOpen>> {
    body()
}

#[retry(crate = crate, max_retries = 9, budget = budget,
        sleeper = |_| _ = retries.fetch_add(1, SeqCst))]
fn budgeted(budget: &RetryBudget, retries: &AtomicU32, outcome: Option<()>) -> Option<()> {
    outcome
}

/// Runs `scenario` with each kind of breaker, set to open at the first failure of a few attempts.
fn check_breakers(scenario: fn(u32, &FakeClock, CircuitBreaker)) {
    check(move |threads, clock| scenario(threads, clock, CircuitBreaker::new(1, COOLDOWN)));
    check(move |threads, clock| {
        scenario(threads, clock, CircuitBreaker::failure_rate(0.1, 1, 9 * COOLDOWN, COOLDOWN));
    });
}

/// Runs `scenario(threads, clock)`. Shuttle's threads share one real thread, and so the clock.
fn check(scenario: impl Fn(u32, &FakeClock) + Copy + Send + Sync + 'static) {
    let with = move |threads| {
        move || {
            let clock = FakeClock::new();
            clock.run(|| scenario(threads, &clock));
        }
    };
    shuttle::check_dfs(with(2), None);
    let scheduler = shuttle::scheduler::RandomScheduler::new_from_seed(1, 2000);
    shuttle::Runner::new(scheduler, shuttle::Config::new()).run(with(3));
}

/// Runs `work(shared, index)` on this thread and `threads - 1` others.
fn race<S: Send + Sync + 'static>(threads: u32, shared: S, work: fn(&S, u32)) -> Arc<S> {
    let shared = Arc::new(shared);
    let spawn = |index| {
        let shared = shared.clone();
        thread::spawn(move || work(&shared, index))
    };
    let others: Vec<_> = (1..threads).map(spawn).collect();
    work(&shared, 0);
    others.into_iter().for_each(|other| other.join().unwrap());
    shared
}

#[test]
fn one_probe_at_a_time() {
    check_breakers(|threads, clock, breaker| {
        assert_eq!(guarded(&breaker, || DOWN), DOWN);
        clock.advance(COOLDOWN);
        // A failed probe opens the breaker again, so any second run overlapped the first.
        let shared = race(threads, (breaker, AtomicU32::new(0)), |(breaker, runs), _| {
            _ = guarded(breaker, || {
                runs.fetch_add(1, SeqCst);
                DOWN
            });
        });
        assert_eq!((shared.1.load(SeqCst), shared.0.state()), (1, CircuitState::Open));
    });
}

#[test]
fn a_stale_success_does_not_close_the_breaker() {
    check_breakers(|threads, _, breaker| {
        let breaker = race(threads, breaker, |breaker, index| {
            _ = guarded(breaker, || if index == 0 { DOWN } else { Ok(()) });
        });
        assert_eq!(breaker.state(), CircuitState::Open);
    });
}

#[test]
fn a_stale_failure_does_not_extend_the_cooldown() {
    check_breakers(|threads, clock, breaker| {
        // Time passes only after a failure has opened the breaker, by one cooldown in all.
        let shared = (breaker, clock.clone(), COOLDOWN / threads);
        let shared = race(threads, shared, |(breaker, clock, share), _| {
            _ = guarded(breaker, || DOWN);
            clock.advance(*share);
        });
        assert_eq!(shared.0.state(), CircuitState::HalfOpen);
    });
}

#[test]
fn no_result_undoes_force_open() {
    check_breakers(|threads, clock, breaker| {
        assert_eq!(guarded(&breaker, || DOWN), DOWN);
        clock.advance(COOLDOWN);
        let breaker = race(threads, breaker, |breaker, index| match index {
            0 => breaker.force_open(),
            _ => _ = guarded(breaker, || if index == 1 { Ok(()) } else { DOWN }),
        });
        clock.advance(COOLDOWN);
        assert_eq!(guarded(&breaker, || Ok(())), Err(Some(CircuitOpen)));
    });
}

#[test]
fn a_failure_from_before_a_reset_does_not_open_the_breaker() {
    check_breakers(|threads, _, breaker| {
        // Every attempt is reset before it fails.
        let breaker = race(threads, breaker, |breaker, _| {
            let reply = guarded(breaker, || {
                breaker.reset();
                DOWN
            });
            assert_eq!(reply, DOWN);
        });
        assert_eq!(breaker.state(), CircuitState::Closed);
    });
}

#[test]
fn a_granted_retry_is_never_rejected_and_each_change_is_reported_once() {
    #[retry(crate = crate, max_retries = 1, breaker = breaker, sleeper = |_| (), attempt = attempt)]
    fn retried(breaker: &CircuitBreaker, runs: &AtomicU32) -> Result<(), Option<CircuitOpen>> {
        runs.store(attempt.number(), SeqCst);
        DOWN
    }
    check(|threads, _| {
        let (breaker, changes) = (CircuitBreaker::new(2, COOLDOWN), Arc::new(AtomicU32::new(0)));
        let told = changes.clone();
        breaker.on_change(move |_| _ = told.fetch_add(1, SeqCst));
        race(threads, breaker, |breaker, _| {
            let runs = AtomicU32::new(0);
            let is_rejected = retried(breaker, &runs) != DOWN;
            assert_eq!(is_rejected, runs.load(SeqCst) == 0);
        });
        assert_eq!(changes.load(SeqCst), 1);
    });
}

#[test]
fn no_start_or_failure_is_lost_to_the_window() {
    check(|threads, _| {
        let breaker = CircuitBreaker::failure_rate(1.0, threads, COOLDOWN, COOLDOWN);
        let breaker =
            race(threads, breaker, |breaker, _| assert_eq!(guarded(breaker, || DOWN), DOWN));
        assert_eq!(breaker.state(), CircuitState::Open);
    });
}

#[test]
fn no_token_is_exhausted_twice_or_lost() {
    check(|threads, _| {
        let shared =
            race(threads, (RetryBudget::new(2, 0.0), AtomicU32::new(0)), |(budget, retries), _| {
                budgeted(budget, retries, None);
            });
        assert_eq!(shared.1.load(SeqCst), 2);
    });
}

#[test]
fn no_refill_is_lost() {
    check(|threads, _| {
        let (budget, retries) = (RetryBudget::new(3, 1.0), AtomicU32::new(0));
        budgeted(&budget, &retries, None);
        let shared = race(threads, (budget, retries), |(budget, retries), index| {
            budgeted(budget, retries, (index > 0).then_some(()));
        });
        budgeted(&shared.0, &shared.1, None);
        assert_eq!(shared.1.load(SeqCst), 3 + threads - 1);
    });
}

/// Shuttle reports a deadlock if a waiter is never woken.
#[test]
fn a_cancelled_waiter_loses_no_wake_up() {
    check(|threads, clock| {
        let retry = Retry::<TimedOut>::new(Policy::new()).throttle(Throttle::per_minute(1.0));
        assert_eq!(retry.run(|| Ok(())), Ok(()));
        let shared = race(threads, (retry, AtomicU32::new(0)), |(retry, runs), index| {
            let call = retry.run_async(|| async { Ok(runs.fetch_add(1, SeqCst)) });
            match index {
                0 => _ = shuttle::future::block_on(futures_lite::future::poll_once(call)),
                _ => assert!(shuttle::future::block_on(call).is_ok()),
            }
        });
        // Every attempt has had a slot of its own.
        assert!(clock.now().1 >= Duration::from_secs(60) * shared.1.load(SeqCst));
    });
}
