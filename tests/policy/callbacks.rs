//! `delay`, `last_error`, `or_else`, `reset_after_ms` and `name`, in the shapes of the loops that
//! people write by hand.

use crate::common::{Fault::*, *};
use anyhow::Context;
use std::{
    future::pending,
    sync::{Condvar, Mutex, mpsc},
};

type Reply = Result<u32, Fault>;

#[sync_and_async]
async fn a_list_of_delays_ends_with_the_list(clock: &FakeClock) {
    const DELAYS: [u64; 3] = [50, 60_000, 0];
    fn listed<E>(event: &RetryEvent<E>) -> Option<Duration> {
        DELAYS.get(event.attempt() as usize - 1).map(|millis| ms(*millis))
    }
    #[retry(max_retries = u32::MAX, delay = listed, on_give_up = |event| outcomes.push(event.to_string()))]
    async fn fetch(outcomes: &Log<String>) -> Option<()> {
        None
    }
    let outcomes = Log::new();
    fetch(&outcomes).await;
    retrying!(max_retries = 2, delay = listed, async || None::<()>).await;
    assert_eq!(clock.sleeps(), [50, 60_000, 0, 50, 60_000].map(ms));
    assert_eq!(outcomes.take(), ["gave up at attempt 4: the `delay` callback returned `None`"]);
}

#[sync_and_async]
async fn each_kind_of_error_has_its_own_delay_and_limit(clock: &FakeClock) {
    #[retry(max_retries = 9, delay = |event| match event.error()? {
        Busy => Some(event.delay()),
        _ => { redirects += 1; (redirects <= 2).then_some(Duration::ZERO) }
    })]
    async fn route(script: &Script, mut redirects: u32) -> Reply {
        script.play()
    }
    let script = Script::new([Status(301), Busy, Status(302), Busy, Status(303)]);
    assert_eq!(route(&script, 0).await, Err(Status(303)));
    assert_eq!(clock.sleeps(), [0, 2100, 0, 8300].map(ms));
}

#[sync_and_async]
async fn an_own_delay_still_obeys_the_retry_after_the_time_limit_and_the_budget(clock: &FakeClock) {
    #[retry(delay = |_| secs(40), retry_after = Fault::get_retry_after, max_elapsed_ms = 100_000, budget = budget,
            or_else = |_, gave_up| Ok(Err(gave_up.reason())))]
    async fn fetch(
        script: &Script,
        budget: &RetryBudget,
    ) -> Result<Result<u32, GiveUpReason>, Fault> {
        script.play().map(Ok)
    }
    let budget = RetryBudget::new(2, 0.0);
    let script = Script::new([RetryAfter(secs(50)), RetryAfter(secs(1)), Busy]);
    assert_eq!(fetch(&script, &budget).await, Ok(Err(GiveUpReason::OutOfTime)));
    assert_eq!(fetch(&Script::new([Busy]), &budget).await, Ok(Err(GiveUpReason::BudgetEmpty)));
    assert_eq!(clock.sleeps(), [secs(50), secs(40)]);
}

#[sync_and_async]
async fn a_token_refresh_that_itself_fails_once(_: &FakeClock) {
    struct Client {
        token: u32,
        issuer: Script,
        seen: Vec<Option<Fault>>,
    }
    impl Client {
        async fn refresh(&mut self) -> Result<(), Fault> {
            self.token = self.issuer.play()?;
            Ok(())
        }

        #[retry(last_error = last)]
        async fn fetch(&mut self) -> Reply {
            self.seen.push(last);
            if let Some(Status(401 | 502)) = last {
                self.refresh().await?;
            }
            if self.token == 0 { Err(Status(401)) } else { Ok(self.token) }
        }
    }
    let mut client = Client { token: 0, issuer: Script::new([Status(502)]), seen: Vec::new() };
    assert_eq!(client.fetch().await, Ok(2));
    assert_eq!(client.seen, [None, Some(Status(401)), Some(Status(502))]);
}

#[sync_and_async]
async fn the_last_error_comes_by_value_and_a_rejected_value_leaves_none(_: &FakeClock) {
    struct Owned(u32);
    let (calls, mut seen) = (Calls::new(), Vec::new());
    let reply = retrying!(
        last_error = last,
        until = |run| *run > 3,
        until_else = Ok,
        async || -> Result<u32, Owned> {
            seen.push(last.map(|error| error.0));
            calls.fail(2).map_err(Owned)
        }
    );
    assert_eq!(reply.await.ok(), Some(4));
    assert_eq!(seen, [None, Some(1), Some(2), None]);

    let calls = Calls::new();
    let reply = retrying!(last_error = last, async || calls.fail(1).map(|_| last));
    assert_eq!(reply.await, Ok(Some(1)));

    let (retry, script) = (Retry::<Fault>::default(), Script::new([Busy]));
    let reply = retrying!(with = retry, last_error = last, async || {
        script.play().map(|_| last.is_some_and(|error| error.is_transient()))
    });
    assert_eq!(reply.await, Ok(true));
}

#[sync_and_async]
async fn a_download_resumes_from_its_offset(_: &FakeClock) {
    /// The connection drops after four bytes.
    async fn read_from(offset: usize, into: &mut Vec<u8>) -> Result<(), Fault> {
        let rest = &b"hello world"[offset..];
        into.extend(rest.iter().take(4));
        if rest.len() > 4 { Err(Busy) } else { Ok(()) }
    }
    let mut received = Vec::new();
    let reply = retrying!(async || read_from(received.len(), &mut received).await).await;
    assert_eq!((reply, &received[..]), (Ok(()), &b"hello world"[..]));
}

#[sync_and_async]
async fn a_reconnect_loop_restarts_after_a_healthy_session(clock: &FakeClock) {
    #[retry(max_retries = 2, reset_after_ms = 60_000, attempt = attempt, keep(sessions), breaker = breaker)]
    async fn watch(
        mut sessions: impl Iterator<Item = u64>,
        breaker: &CircuitBreaker,
        clock: &FakeClock,
    ) -> Reply {
        clock.advance(secs(sessions.next().unwrap()));
        Err(Status(attempt.number() as u16))
    }
    let (sessions, breaker) = ([0, 59, 60, 0, 3600, 0, 0], CircuitBreaker::new(9, secs(1)));
    assert_eq!(watch(sessions.into_iter(), &breaker, clock).await, Err(Status(3)));
    assert_eq!(clock.sleeps(), [1000, 2100, 1000, 2100, 1000, 2100].map(ms));

    // The time limit does not start over.
    let calls = Calls::new();
    let reply =
        retrying!(max_retries = 1, reset_after = secs(5), max_elapsed_ms = 30_000, async || {
            clock.advance(secs(9));
            calls.fail(99)
        });
    assert_eq!(reply.await, Err(3));
}

#[sync_and_async]
async fn an_anyhow_error_ends_with_the_count_as_context(_: &FakeClock) {
    #[retry(max_attempts = 3, or_else = |error, gave_up| Err(error.context(gave_up)))]
    async fn read(path: &str) -> anyhow::Result<String> {
        std::fs::read_to_string(path).ok().context("no such file")
    }
    let error = read("missing").await.unwrap_err();
    assert_eq!(format!("{error:#}"), "gave up at attempt 3: no attempts left: no such file");
    let gave_up = error.downcast_ref::<GaveUp>().unwrap();
    assert_eq!((gave_up.attempt(), gave_up.reason()), (3, GiveUpReason::Exhausted));
    assert!(read("Cargo.toml").await.is_ok());
}

#[sync_and_async]
async fn a_cached_value_is_substituted_however_the_call_fails(_: &FakeClock) {
    struct Rates(CircuitBreaker, u32, Vec<(Fault, GiveUpReason)>);
    impl Rates {
        fn cached(&mut self, error: Fault, gave_up: GaveUp) -> Reply {
            self.2.push((error, gave_up.reason()));
            Ok(self.1)
        }

        #[retry(max_retries = 1, when = Fault::is_transient, until = |rate| *rate > 0, breaker = self.0,
                or_else = |error, gave_up| self.cached(error, gave_up))]
        async fn fetch(&mut self, reply: Reply) -> Reply {
            reply.inspect(|rate| self.1 = self.1.max(*rate))
        }
    }
    let mut rates = Rates(CircuitBreaker::new(2, secs(99)), 0, Vec::new());
    for reply in [Ok(7), Err(Fatal), Ok(0), Err(Busy), Ok(8)] {
        assert_eq!(rates.fetch(reply).await, Ok(7));
    }
    use GiveUpReason::*;
    assert_eq!(
        rates.2,
        [(Fatal, NotRetryable), (Unmet, Exhausted), (Busy, Exhausted), (Rejected, CircuitOpen)]
    );

    fn zero(_: Fault, _: GaveUp) -> Reply {
        Ok(0)
    }
    assert_eq!(retrying!(or_else = zero, async || Err(Busy)).await, Ok(0));
}

#[test]
fn a_shutdown_flag_ends_a_blocking_delay() {
    #[derive(Default)]
    struct Shutdown(Mutex<bool>, Condvar);
    impl Shutdown {
        fn wait(&self, time: Duration) {
            drop(self.1.wait_timeout_while(self.0.lock().unwrap(), time, |is_set| !*is_set));
        }
    }
    #[retry(base_delay_ms = 3_600_000, on = Fault::Busy, sleeper = |time| shutdown.wait(time))]
    fn connect(shutdown: &Shutdown, failures: &mpsc::Sender<()>) -> Reply {
        if *shutdown.0.lock().unwrap() {
            return Err(Fatal);
        }
        failures.send(()).unwrap();
        Err(Busy)
    }
    let (shutdown, (sender, failures)) = (Shutdown::default(), mpsc::channel());
    std::thread::scope(|threads| {
        let worker = threads.spawn(|| connect(&shutdown, &sender));
        failures.recv().unwrap();
        *shutdown.0.lock().unwrap() = true;
        shutdown.1.notify_all();
        assert_eq!((worker.join().unwrap(), failures.try_iter().count()), (Err(Fatal), 0));
    });
}

#[tokio::test(start_paused = true)]
async fn all_of_them_see_a_timeout_and_the_future_is_send() {
    #[retry(max_retries = 1, timeout_ms = 100, reset_after_ms = 200, last_error = last, name = "hang",
            delay = |event| ms(7 * u64::from(event.error() == Some(&Timeout))),
            or_else = |error, gave_up| Ok(format!("{} {error:?} {seen:?}", gave_up.name())))]
    async fn hang(seen: &mut Vec<Option<Fault>>) -> Result<String, Fault> {
        seen.push(last);
        pending().await
    }
    let start = tokio::time::Instant::now();
    let reply = tokio::spawn(async { hang(&mut Vec::new()).await }).await.unwrap();
    assert_eq!(
        (reply, start.elapsed()),
        (Ok("hang Timeout [None, Some(Timeout)]".into()), ms(207))
    );
}

#[sync_and_async]
async fn all_of_them_obey_the_breaker_the_budget_and_the_time_limit(clock: &FakeClock) {
    use GiveUpReason::{BudgetEmpty, CircuitOpen, OutOfTime};
    struct Controls(CircuitBreaker, RetryBudget, Duration);
    type Ending = Result<(&'static str, GiveUpReason, Vec<Option<Fault>>), Fault>;
    // The count is high, so only a control can end the call.
    macro_rules! both_ways {
        ($controls:ident, $clock:ident, $seen:ident, $last:ident, $($arguments:tt)*) => {
            #[retry($($arguments)*)]
            async fn annotated(
                $controls: &Controls,
                $clock: &FakeClock,
                $seen: &Log<Option<Fault>>,
            ) -> Ending {
                $seen.push($last);
                $clock.advance(secs(2));
                Err(Busy)
            }
            async fn expression(
                $controls: &Controls,
                $clock: &FakeClock,
                $seen: &Log<Option<Fault>>,
            ) -> Ending {
                retrying!($($arguments)*, async || -> Ending {
                    $seen.push($last);
                    $clock.advance(secs(2));
                    Err(Busy)
                })
                .await
            }
        };
    }
    both_ways!(
        controls,
        clock,
        seen,
        last,
        max_retries = 9,
        breaker = controls.0,
        budget = controls.1,
        max_elapsed = controls.2,
        reset_after = secs(3),
        last_error = last,
        name = "all",
        delay = |_| secs(1),
        or_else = |_, gave_up| Ok((gave_up.name(), gave_up.reason(), seen.take()))
    );
    let cases = [(3, 9, 99, CircuitOpen), (9, 2, 99, BudgetEmpty), (9, 9, 9, OutOfTime)];
    for (failures, tokens, limit, reason) in cases {
        let controls = || {
            let breaker = CircuitBreaker::new(failures, secs(99));
            Controls(breaker, RetryBudget::new(tokens, 0.0), secs(limit))
        };
        let expected = Ok(("all", reason, vec![None, Some(Busy), Some(Busy)]));
        assert_eq!(annotated(&controls(), clock, &Log::new()).await, expected);
        assert_eq!(expression(&controls(), clock, &Log::new()).await, expected);
    }
    assert_eq!(clock.sleeps(), [secs(1); 12]);
}

mod names {
    use super::*;

    #[retry(max_retries = 1, on_retry = |event| names.push(event.name()), on_give_up = |event| names.push(event.name()))]
    fn unnamed(names: &Log<&'static str>) -> Option<()> {
        None
    }

    #[tokio::test(start_paused = true)]
    async fn the_default_is_the_path_of_the_function() {
        static NAMES: Log<&str> = Log::new();
        FakeClock::new().run(|| unnamed(&NAMES));
        assert_eq!(NAMES.take(), ["policy::callbacks::names::unnamed"; 2]);

        let retry = Retry::<()>::default().on_give_up(|event| NAMES.push(event.name()));
        retrying!(with = retry, name = "given", async || Err::<(), _>(())).await.unwrap_err();
        retrying!(with = retry, async || Err::<(), _>(())).await.unwrap_err();
        retry.run_async(|| async { Err::<(), _>(()) }).await.unwrap_err();
        let here = "policy::callbacks::names::the_default_is_the_path_of_the_function";
        assert_eq!(NAMES.take(), ["given", here, here]);
    }
}
