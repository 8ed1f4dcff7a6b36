//! `Call`: the same decision as the attribute's, in a loop that the user writes.

use crate::common::{Fault::*, *};
use std::sync::Arc;

type Reply = Result<u32, Fault>;

/// A `Retry` with every part, and all that can be seen of it.
struct ObservedRetry {
    retry: Retry<Fault>,
    breaker: Arc<CircuitBreaker>,
    budget: Arc<RetryBudget>,
    log: Arc<Log<String>>,
}

impl ObservedRetry {
    fn new(policy: Policy, breaker: CircuitBreaker, budget: RetryBudget) -> Self {
        let (breaker, budget, log) = (Arc::new(breaker), Arc::new(budget), Arc::new(Log::new()));
        let [retries, outcomes, changes] = [(); 3].map(|()| log.clone());
        breaker.on_change(move |state| changes.push(format!("{state:?}")));
        let retry = Retry::new(policy)
            .when(Fault::is_transient)
            .retry_after(Fault::get_retry_after)
            .delay(|event| (event.error() != Some(&Status(410))).then(|| event.delay()))
            .breaker(breaker.clone())
            .breaker_when(|error| *error == Busy)
            .budget(budget.clone())
            .on_retry(move |event| retries.push(format!("{event} {:?}", event.error())))
            .on_give_up(move |event| outcomes.push(format!("{event} {:?}", event.error())));
        Self { retry, breaker, budget, log }
    }
}

#[retry(with = retry, attempt = attempt)]
fn annotated(retry: &Retry<Fault>, body: &dyn Fn(u32) -> Reply) -> Reply {
    body(attempt.number())
}

fn checked(retry: &Retry<Fault>, body: &dyn Fn(u32) -> Reply) -> Reply {
    let mut call = retry.start()?;
    loop {
        if let Some(value) = call.check_blocking(body(call.attempt()))? {
            return Ok(value);
        }
    }
}

fn checked_async(retry: &Retry<Fault>, body: &dyn Fn(u32) -> Reply) -> Reply {
    let mut call = retry.start()?;
    loop {
        if let Some(value) = smol::block_on(call.check(body(call.attempt())))? {
            return Ok(value);
        }
    }
}

fn stepped(retry: &Retry<Fault>, body: &dyn Fn(u32) -> Reply) -> Reply {
    let mut call = retry.start()?;
    loop {
        match body(call.attempt()) {
            Ok(value) => return Ok(value).inspect(|_| call.succeeded()),
            Err(error) => sleep(call.failed(&error).map_err(|_| error)?),
        }
    }
}

type Loop = fn(&Retry<Fault>, &dyn Fn(u32) -> Reply) -> Reply;

fn record_trace(seed: u64, run: Loop) -> (Vec<String>, Vec<Duration>) {
    let (mut random, clock) = (fastrand::Rng::with_seed(seed), FakeClock::new());
    let (count, cooldown) = (random.u32(1..6), secs(random.u64(..20)));
    let breaker = match random.bool() {
        true => CircuitBreaker::new(count, cooldown),
        false => CircuitBreaker::failure_rate(0.4, count, secs(30), cooldown),
    };
    let policy = Policy::new().max_retries(random.u32(..6)).jitter(random.choice(JITTERS).unwrap());
    let policy = policy.seed(seed).max_elapsed(secs(random.u64(1..40)));
    let observed = ObservedRetry::new(policy, breaker, RetryBudget::new(random.u32(..9), 0.5));
    for _ in 0..40 {
        let faults = [
            Busy,
            Busy,
            Busy,
            Status(400),
            Fatal,
            Status(410),
            RetryAfter(secs(3)),
            RetryAfter(secs(999)),
        ];
        let script =
            Script::new(Vec::from_iter((0..random.u8(..5)).filter_map(|_| random.choice(faults))));
        clock.run(|| {
            let reply = run(&observed.retry, &|attempt| script.play().map(|_| attempt));
            observed.log.push(format!(
                "{reply:?} {:?} {}",
                observed.breaker.state(),
                observed.budget.available()
            ));
        });
        clock.advance(secs(random.u64(..5)));
    }
    (observed.log.take(), clock.sleeps())
}

#[test]
fn a_loop_on_call_does_all_that_the_attribute_does() {
    let mut everything = String::new();
    for seed in 0..300 {
        let expected = record_trace(seed, annotated);
        for run in [checked as Loop, checked_async, stepped] {
            assert_eq!(record_trace(seed, run), expected, "seed {seed}");
        }
        everything += &expected.0.concat();
    }
    for word in [
        "no attempts",
        "not retryable",
        "out of time",
        "max_retry_after",
        "budget",
        "Rejected",
        "`delay`",
        "HalfOpen",
    ] {
        assert!(everything.contains(word), "{word}");
    }
}

#[test]
fn after_a_success_the_next_failure_resets_all_limits_without_a_token() {
    let policy = Policy::new().max_retries(2).max_elapsed(secs(9));
    let observed =
        ObservedRetry::new(policy, CircuitBreaker::new(2, secs(99)), RetryBudget::new(9, 0.5));
    let clock = FakeClock::new();
    clock.run(|| {
        let mut call = observed.retry.start().unwrap();
        for _ in 0..4 {
            (0..5).for_each(|_| call.succeeded());
            clock.advance(secs(3600));
            assert_eq!([call.failed(&Busy), call.failed(&Busy)], [Ok(secs(1)), Ok(ms(2100))]);
            assert_eq!(call.attempt(), 3);
        }
        // Each round takes one token, and each but the first has given back a half.
        assert_eq!(
            (observed.breaker.state(), observed.budget.available()),
            (CircuitState::Closed, 6)
        );
        assert_eq!(call.failed(&Busy).unwrap_err().reason(), GiveUpReason::Exhausted);
    });
}

#[test]
fn it_borrows_nothing_and_a_probe_that_is_dropped_frees_its_slot() {
    fn is_self_contained<T: Send + Sync + Unpin + 'static>(call: T) -> T {
        call
    }
    let (retry, clock) =
        (Retry::default().breaker(CircuitBreaker::new(1, secs(9))), FakeClock::new());
    clock.run(|| {
        let mut call = is_self_contained(retry.clone().start().unwrap());
        assert_eq!(call.failed(&Busy).unwrap_err().reason(), GiveUpReason::CircuitOpen);
        clock.advance(secs(9));
        let probe = retry.start().unwrap();
        assert_eq!(retry.start().err(), Some(Rejected));
        drop(probe);
        assert_eq!(format!("{:?}", retry.start()), "Ok(Call { attempt: 1, .. })");
    });
}

#[tokio::test(start_paused = true)]
async fn a_step_between_attempts_is_retried_itself_and_never_skipped() {
    async fn query(retry: &Retry<Fault>, runs: &Script, parses: &Script) -> Reply {
        let (mut call, mut is_stale) = (retry.start()?, false);
        loop {
            let parsed = if is_stale { parses.play().map(|_| is_stale = false) } else { Ok(()) };
            let reply = parsed.and_then(|()| runs.play());
            is_stale |= reply == Err(Status(17));
            if let Some(rows) = call.check(reply).await? {
                return Ok(rows);
            }
        }
    }
    let (runs, parses) = (Script::new([Status(17)]), Script::new([Busy]));
    assert_eq!((query(&Retry::default(), &runs, &parses).await, parses.calls.count()), (Ok(2), 2));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_ends_a_delay_but_not_an_attempt_and_the_error_is_the_real_one() {
    async fn work(shutdown: tokio::time::Instant, script: &Script) -> Reply {
        let mut call = Retry::default().start()?;
        loop {
            tokio::time::sleep(secs(5)).await;
            let Err(error) = script.play() else { return Ok(0) };
            let delay = call.failed(&error).map_err(|_| error)?;
            tokio::select! {
                biased;
                () = tokio::time::sleep_until(shutdown) => return Err(error),
                () = sleep_async(delay) => {}
            }
        }
    }
    for (shutdown, error, end) in [(3, Status(1), 5), (12, Status(2), 12)] {
        let (start, script) = (tokio::time::Instant::now(), Script::new([Status(1), Status(2)]));
        assert_eq!(
            (work(start + secs(shutdown), &script).await, start.elapsed()),
            (Err(error), secs(end))
        );
    }
}

#[test]
fn a_failure_after_giving_up_runs_no_hook() {
    let observed = ObservedRetry::new(
        Policy::new(),
        CircuitBreaker::new(9, secs(1)),
        RetryBudget::new(9, 0.0),
    );
    let mut call = observed.retry.start().unwrap();
    let gave_up = call.failed(&Fatal).unwrap_err();
    assert_eq!([call.failed(&Fatal), call.failed(&Busy)], [Err(gave_up); 2]);
    assert_eq!((observed.log.take().len(), observed.budget.available()), (1, 9));
}
