//! The circuit breaker.
//!
//! A body that runs `elsewhere` stands for other callers who act while it is in flight.

use crate::common::{
    CircuitState::{Closed, HalfOpen, Open},
    Fault::*,
    *,
};
use smol::future::poll_once;
use std::{
    future::pending,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Barrier},
};

const COOLDOWN: Duration = secs(30);
type Reply = Result<u32, Fault>;

/// One attempt. `Fatal` and `Ok(0)` are answers, and so successes to the breaker.
#[retry(max_retries = 0, when = Fault::is_transient, until = |value| *value != 0, until_else = Ok, breaker = breaker)]
fn call(breaker: &CircuitBreaker, body: impl Fn() -> Reply) -> Reply {
    body()
}

#[retry(max_retries = 0, when = Fault::is_transient, until = |value| *value != 0, until_else = Ok, breaker = breaker)]
async fn call_async(breaker: &CircuitBreaker, body: impl AsyncFn() -> Reply) -> Reply {
    body().await
}

/// Runs `others` on another thread, so that it does not share a probe's admission.
fn elsewhere<T: Send>(clock: &FakeClock, others: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| threads.spawn(|| clock.run(others)).join().unwrap())
}

fn half_open(clock: &FakeClock) -> CircuitBreaker {
    let breaker = CircuitBreaker::new(1, COOLDOWN);
    assert_eq!(call(&breaker, || Err(Busy)), Err(Busy));
    clock.advance(COOLDOWN);
    breaker
}

#[sync_and_async]
async fn it_opens_rejects_probes_and_closes_as_a_field_of_mut_self(clock: &FakeClock) {
    struct Client(CircuitBreaker, Vec<CircuitState>, u32);
    impl Client {
        #[retry(max_retries = 9, breaker = self.0, on_retry = |_| self.1.push(self.0.state()), on_give_up = |_| self.1.push(self.0.state()))]
        async fn fetch(&mut self, reply: Reply) -> Reply {
            self.2 += 1;
            reply
        }
    }
    let mut client = Client(CircuitBreaker::new(3, COOLDOWN), Vec::new(), 0);
    assert_eq!(client.fetch(Err(Busy)).await, Err(Busy));
    assert_eq!(
        (client.2, &client.1[..], clock.sleeps().len()),
        (3, &[Closed, Closed, Open][..], 2)
    );

    clock.advance(COOLDOWN - ms(1));
    assert_eq!((client.fetch(Ok(1)).await, client.2), (Err(Rejected), 3));
    clock.advance(ms(1));
    assert_eq!(client.0.state(), HalfOpen);
    assert_eq!((client.fetch(Err(Busy)).await, client.2, client.0.state()), (Err(Busy), 4, Open));

    clock.advance(COOLDOWN);
    assert_eq!((client.fetch(Ok(1)).await, client.0.state()), (Ok(1), Closed));
}

#[sync_and_async]
async fn any_response_ends_consecutive_failures(_: &FakeClock) {
    #[retry(max_retries = 0, on = Fault::Busy, until = |value| *value != 0, until_else = Ok, breaker = breaker)]
    async fn call(breaker: Arc<CircuitBreaker>, reply: Reply) -> Reply {
        reply
    }
    let breaker = Arc::new(CircuitBreaker::new(3, COOLDOWN));
    let rows = [Ok(1), Err(Fatal), Ok(0), Err(Busy)].map(|last| [Err(Busy), Err(Busy), last]);
    for reply in rows.concat() {
        assert_eq!(breaker.state(), Closed);
        assert_eq!(call(breaker.clone(), reply).await, reply);
    }
    assert_eq!(breaker.state(), Open);
}

#[sync_and_async]
async fn a_granted_retry_is_made_and_changes_nothing(clock: &FakeClock) {
    #[retry(breaker = breaker, breaker_error = Status(0), budget = budget,
            on_retry = |_| _ = call(breaker, || Err(Busy)),
            on_give_up = |event| outcomes.push((event.attempt(), event.reason())))]
    async fn fetch(
        breaker: &CircuitBreaker,
        budget: &RetryBudget,
        script: &Script,
        outcomes: &Log<(u32, GiveUpReason)>,
    ) -> Reply {
        script.play()
    }
    let (budget, outcomes) = (RetryBudget::new(9, 0.0), Log::new());
    for (faults, reply) in [(&[Busy][..], Ok(2)), (&[Busy, Status(500)], Err(Status(500)))] {
        let (breaker, script) = (CircuitBreaker::new(2, COOLDOWN), Script::new(faults));
        assert_eq!(fetch(&breaker, &budget, &script, &outcomes).await, reply);
        assert_eq!(breaker.retry_in(), Some(COOLDOWN - secs(1)));
        assert_eq!(fetch(&breaker, &budget, &script, &outcomes).await, Err(Status(0)));
        assert_eq!(script.calls.count(), 2);
    }
    assert_eq!(outcomes.take(), [1, 2, 1].map(|attempt| (attempt, GiveUpReason::CircuitOpen)));
    assert_eq!((budget.available(), clock.sleeps().len()), (7, 2));
}

#[sync_and_async]
async fn a_late_result_moves_nothing_and_reaches_its_caller(clock: &FakeClock) {
    #[retry(breaker = breaker)]
    async fn slow(breaker: &CircuitBreaker, clock: &FakeClock, reply: Reply) -> Reply {
        _ = elsewhere(clock, || [(); 2].map(|()| call(breaker, || Err(Busy))));
        clock.advance(COOLDOWN / 2);
        reply
    }
    for reply in [Ok(1), Err(Status(500))] {
        let breaker = CircuitBreaker::new(2, COOLDOWN);
        assert_eq!((slow(&breaker, clock, reply).await, breaker.state()), (reply, Open));
        clock.advance(COOLDOWN / 2);
        assert_eq!(breaker.state(), HalfOpen);
    }
    assert_eq!(clock.sleeps(), []);
}

#[sync_and_async]
async fn five_failures_in_flight_open_it_once(clock: &FakeClock) {
    #[retry(max_retries = 0, breaker = breaker)]
    async fn fail(breaker: &CircuitBreaker, clock: &FakeClock, others: u32) -> Reply {
        if others > 0 {
            elsewhere(clock, || in_flight(breaker, clock, others));
        }
        Err(Busy)
    }
    fn in_flight(breaker: &CircuitBreaker, clock: &FakeClock, count: u32) {
        let reply = call(breaker, || {
            (count > 1).then(|| in_flight(breaker, clock, count - 1));
            Err(Busy)
        });
        assert_eq!(reply, Err(Busy));
        clock.advance(secs(1));
    }
    let breaker = CircuitBreaker::new(2, COOLDOWN);
    assert_eq!(fail(&breaker, clock, 4).await, Err(Busy));
    clock.advance(COOLDOWN - secs(4));
    assert_eq!(breaker.state(), Open);
    clock.advance(secs(1));
    assert_eq!(breaker.state(), HalfOpen);
}

#[sync_and_async]
async fn calls_inside_a_probe_share_its_admission(clock: &FakeClock) {
    #[retry(breaker = breaker, when = Fault::is_transient)]
    async fn inner(breaker: &CircuitBreaker, reply: Reply) -> Reply {
        reply
    }
    #[retry(breaker = other)]
    async fn middle(breaker: &CircuitBreaker, other: &CircuitBreaker) -> Reply {
        inner(breaker, Ok(1)).await
    }
    #[retry(breaker = breaker)]
    async fn outer(breaker: &CircuitBreaker, other: &CircuitBreaker, clock: &FakeClock) -> Reply {
        // An inner call that is dropped leaves the slot with the probe.
        assert_eq!(smol::block_on(poll_once(call_async(breaker, pending))), None);
        assert_eq!(elsewhere(clock, || call(breaker, || Ok(1))), Err(Rejected));
        middle(breaker, other).await
    }
    let (breaker, other) = (half_open(clock), half_open(clock));
    assert_eq!(outer(&breaker, &other, clock).await, Ok(1));
    assert_eq!((breaker.state(), other.state()), (Closed, Closed));
}

#[test]
fn a_probe_of_one_breaker_is_not_admitted_by_another() {
    let clock = FakeClock::new();
    clock.run(|| {
        let (a, b) = (half_open(&clock), half_open(&clock));
        let reply =
            call(&b, || Ok(elsewhere(&clock, || call(&a, || call(&b, || Ok(1)))).unwrap_or(7)));
        assert_eq!(reply, Ok(7));
    });
}

#[test]
fn a_probe_frees_its_slot_when_it_is_dropped_or_panics_and_else_after_a_cooldown() {
    let hang = |breaker| {
        let mut probe = Box::pin(call_async(breaker, pending));
        assert_eq!(smol::block_on(poll_once(&mut probe)), None);
        probe
    };
    let clock = FakeClock::new();
    clock.run(|| {
        let breakers = &*Box::leak(Box::new([(); 5].map(|()| half_open(&clock))));
        let [dropped, panicked, panicked_async, forgotten, hanging] = breakers;
        drop(hang(dropped));
        assert!(catch_unwind(|| call(panicked, || panic!("probe"))).is_err());
        let probe = call_async(panicked_async, async || panic!("probe"));
        assert!(catch_unwind(AssertUnwindSafe(|| smol::block_on(probe))).is_err());
        std::mem::forget(hang(forgotten));
        let _hanging = hang(hanging);

        let try_each = || breakers.each_ref().map(|breaker| call(breaker, || Ok(1)).is_ok());
        assert_eq!(try_each(), [true, true, true, false, false]);
        clock.advance(COOLDOWN - ms(1));
        assert_eq!(try_each(), [true, true, true, false, false]);
        clock.advance(ms(1));
        assert_eq!((try_each(), hanging.state()), ([true; 5], Closed));
    });
}

#[sync_and_async]
async fn a_probe_that_gets_any_response_closes_it(clock: &FakeClock) {
    #[retry(max_retries = 0, on = Fault::Busy, until = |value| *value != 0, until_else = Ok, breaker = breaker)]
    async fn probe(breaker: &CircuitBreaker, reply: Reply) -> Reply {
        reply
    }
    for reply in [Err(Fatal), Ok(0), Ok(1)] {
        let breaker = half_open(clock);
        assert_eq!((probe(&breaker, reply).await, breaker.state()), (reply, Closed));
    }
}

#[test]
fn no_dropped_probe_is_lost_however_many_breakers_there_are() {
    #[retry(breaker = *breaker)]
    async fn hang_with_a_handle(breaker: &CircuitBreaker) -> Reply {
        pending().await
    }
    let clock = FakeClock::new();
    clock.run(|| {
        let breakers: Vec<_> = (0..3000).map(|_| half_open(&clock)).collect();
        for pair in breakers.chunks(2) {
            assert_eq!(smol::block_on(poll_once(call_async(&pair[0], pending))), None);
            assert_eq!(smol::block_on(poll_once(hang_with_a_handle(&pair[1]))), None);
        }
        assert!(breakers.iter().all(|breaker| call(breaker, || Ok(1)) == Ok(1)));
    });
}

#[test]
fn tasks_that_a_blocking_probe_drives_do_not_share_its_admission() {
    let breaker = Arc::new(CircuitBreaker::new(1, secs(3600)));
    // A cooldown that began on another clock is over.
    FakeClock::new().run(|| call(&breaker, || Err(Busy))).unwrap_err();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let reply = call(&breaker, || {
        let others = [(); 50].map(|()| breaker.clone());
        let others = others.map(|breaker| runtime.spawn(async move { call(&breaker, || Ok(1)) }));
        runtime.block_on(async {
            for other in others {
                assert_eq!(other.await.unwrap(), Err(Rejected));
            }
            call_async(&breaker, async || Ok(7)).await
        })
    });
    assert_eq!((reply, breaker.state()), (Ok(7), Closed));
}

#[sync_and_async]
async fn it_can_be_forced_open_reset_and_watched(clock: &FakeClock) {
    #[retry(max_retries = 0, breaker = breaker)]
    async fn fetch(breaker: &CircuitBreaker, reply: Reply) -> Reply {
        reply
    }
    let (breaker, seen) = (Arc::new(CircuitBreaker::new(2, COOLDOWN)), Arc::new(Log::new()));
    let (observed, log) = (Arc::downgrade(&breaker), seen.clone());
    breaker.on_change(move |state| log.push((state, observed.upgrade().unwrap().retry_in())));

    breaker.force_open();
    clock.advance(9 * COOLDOWN);
    assert_eq!((fetch(&breaker, Ok(1)).await, breaker.state()), (Err(Rejected), Open));
    for _ in 0..2 {
        breaker.reset();
        assert_eq!((fetch(&breaker, Err(Busy)).await, breaker.state()), (Err(Busy), Closed));
    }
    fetch(&breaker, Err(Busy)).await.unwrap_err();
    clock.advance(secs(10));
    assert_eq!(breaker.retry_in(), Some(secs(20)));
    clock.advance(secs(20));
    assert_eq!((breaker.retry_in(), fetch(&breaker, Ok(1)).await), (None, Ok(1)));
    let changes =
        [(Open, None), (Closed, None), (Open, Some(COOLDOWN)), (HalfOpen, None), (Closed, None)];
    assert_eq!(seen.take(), changes);
}

#[sync_and_async]
async fn reset_after_skips_breaker_and_budget(clock: &FakeClock) {
    #[retry(reset_after_ms = 60_000, breaker = breaker, budget = budget)]
    async fn follow(
        (breaker, budget): &(CircuitBreaker, RetryBudget),
        clock: &FakeClock,
        script: &Script,
    ) -> Reply {
        clock.advance(secs(3600));
        script.play()
    }
    let shared = (CircuitBreaker::new(5, COOLDOWN), RetryBudget::new(10, 0.0));
    assert_eq!(follow(&shared, clock, &Script::new([Busy; 50])).await, Ok(51));
    assert_eq!((shared.0.state(), shared.1.available()), (Closed, 10));
}

#[test]
fn of_32_threads_at_the_end_of_the_cooldown_one_runs() {
    for is_async in [false, true] {
        let clock = FakeClock::new();
        let (breaker, runs, arrived, answered) =
            (clock.run(|| half_open(&clock)), Calls::new(), Barrier::new(32), Barrier::new(32));
        let probe = || {
            answered.wait();
            Ok(runs.next())
        };
        let caller = || {
            arrived.wait();
            let reply = if is_async {
                smol::block_on(call_async(&breaker, async || probe()))
            } else {
                call(&breaker, probe)
            };
            if reply == Err(Rejected) {
                answered.wait();
            }
        };
        std::thread::scope(|threads| (0..32).for_each(|_| _ = threads.spawn(|| clock.run(caller))));
        assert_eq!((runs.count(), breaker.state()), (1, Closed));
    }
}

#[tokio::test(start_paused = true)]
async fn timeouts_count_and_the_cooldown_follows_tokio_time() {
    #[retry(timeout_ms = 10, breaker = breaker, when = |_| false)]
    async fn hang(breaker: &CircuitBreaker) -> std::io::Result<()> {
        pending().await
    }
    let breaker = CircuitBreaker::new(2, COOLDOWN);
    for _ in 0..2 {
        assert_eq!(hang(&breaker).await.unwrap_err().kind(), std::io::ErrorKind::TimedOut);
    }
    assert_eq!(hang(&breaker).await.unwrap_err().to_string(), "the circuit breaker is open");
    tokio::time::advance(COOLDOWN).await;
    assert_eq!(breaker.state(), HalfOpen);
}

#[test]
fn extreme_settings_do_not_panic() {
    let (forever, never) =
        (CircuitBreaker::new(0, Duration::MAX), CircuitBreaker::new(1, Duration::ZERO));
    for (breaker, state, next) in [(forever, Open, Err(Rejected)), (never, HalfOpen, Ok(1))] {
        assert_eq!((call(&breaker, || Err(Busy)), breaker.state()), (Err(Busy), state));
        assert_eq!(call(&breaker, || Ok(1)), next);
    }
}

#[sync_and_async]
async fn breaker_when_counts_errors_whether_or_not_they_are_retried(_: &FakeClock) {
    #[retry(when = |error| *error == Status(401) || error.get_retry_after().is_some(), retry_after = Fault::get_retry_after,
            breaker = breaker, breaker_when = |error| *error == Status(503), max_retries = 9)]
    async fn post(breaker: &CircuitBreaker, script: &Script) -> Reply {
        script.play()
    }
    let breaker = CircuitBreaker::new(5, COOLDOWN);
    assert_eq!(post(&breaker, &Script::new([Status(401); 8])).await, Ok(9));
    assert_eq!(post(&breaker, &Script::new([RetryAfter(secs(1)); 6])).await, Ok(7));

    let outage = Script::new([Status(503); 20]);
    for _ in 0..20 {
        post(&breaker, &outage).await.unwrap_err();
    }
    assert_eq!((outage.calls.count(), breaker.state()), (5, Open));
}

#[sync_and_async]
async fn a_result_goes_to_the_breaker_that_admitted_the_attempt(clock: &FakeClock) {
    struct Hosts {
        breakers: [CircuitBreaker; 2],
        current: usize,
        is_up: [bool; 2],
    }
    impl Hosts {
        #[retry(breaker = self.breakers[self.current])]
        async fn fetch(&mut self) -> Reply {
            let host = self.current;
            self.current = 1 - host;
            if self.is_up[host] { Ok(host as u32) } else { Err(Busy) }
        }

        fn states(&self) -> [CircuitState; 2] {
            self.breakers.each_ref().map(CircuitBreaker::state)
        }
    }
    let breakers = [(); 2].map(|()| CircuitBreaker::new(1, COOLDOWN));
    let mut hosts = Hosts { breakers, current: 0, is_up: [false, true] };
    assert_eq!(hosts.fetch().await, Ok(1));
    assert_eq!(hosts.fetch().await, Err(Rejected));
    assert_eq!(hosts.states(), [Open, Closed]);

    hosts.is_up = [true; 2];
    clock.advance(COOLDOWN);
    assert_eq!((hosts.fetch().await, hosts.states()), (Ok(0), [Closed; 2]));
}

#[tokio::test]
async fn a_loop_on_an_open_breaker_lets_other_tasks_run() {
    let breaker = CircuitBreaker::new(1, secs(3600));
    assert_eq!(call(&breaker, || Err(Busy)), Err(Busy));
    let other = tokio::spawn(async {});
    for _ in 0..1000 {
        assert_eq!(call_async(&breaker, async || Ok(1)).await, Err(Rejected));
    }
    assert!(other.is_finished());
}

#[test]
fn old_starts_are_forgotten() {
    for gap in [ms(0), Duration::from_micros(1), ms(2)] {
        let (breaker, clock) =
            (CircuitBreaker::failure_rate(0.5, 1, secs(60), secs(60)), FakeClock::new());
        clock.run(|| {
            for _ in 0..600 {
                try_once(&breaker, true).unwrap();
                clock.advance(gap);
            }
            clock.advance(secs(60));
            assert_eq!(failures_until_open(&breaker), 1);
        });
    }
}

#[test]
fn a_rate_of_zero_still_needs_a_failure_within_the_window() {
    let breaker = CircuitBreaker::failure_rate(0.0, 3, secs(60), secs(60));
    let clock = FakeClock::new();
    clock.run(|| {
        assert_eq!(try_once(&breaker, false), Err(Fault::Busy));
        clock.advance(secs(60));
        assert!((0..9).all(|_| try_once(&breaker, true).is_ok()));
    });
}

#[test]
fn debug_shows_the_state_and_the_settings() {
    assert_eq!(
        format!("{:?}", CircuitBreaker::new(2, secs(9))),
        "CircuitBreaker { state: Closed, rule: ConsecutiveFailures(2), cooldown: 9s }"
    );
}
