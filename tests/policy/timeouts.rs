//! `timeout_ms`, on tokio's paused time unless that would hide the fault.

use crate::common::{Fault::*, *};
use std::{error::Error, future::pending, io};
use tokio::time::{Instant, sleep};

/// A `Timeout` in the script stands for an attempt that hangs.
#[retry(max_attempts = 4, base_delay_ms = 500, timeout_ms = 5000, jitter = proportional, on = Fault::Busy | Fault::Timeout)]
async fn complete(script: &Script) -> Result<u32, Fault> {
    match script.play() {
        Err(Timeout) => pending().await,
        reply => reply,
    }
}

#[tokio::test(start_paused = true)]
async fn timeouts_and_matching_errors_are_retried() {
    let start = Instant::now();
    assert_eq!(complete(&Script::new([Timeout, Busy])).await, Ok(3));
    assert!((ms(6500)..=ms(6652)).contains(&start.elapsed()));
}

#[tokio::test(start_paused = true)]
async fn other_errors_return_at_once() {
    let start = Instant::now();
    assert_eq!(complete(&Script::new([Fatal])).await, Err(Fatal));
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_hanging_last_attempt_gives_the_timeout_error() {
    let script = Script::new([Busy, Busy, Busy, Timeout]);
    assert_eq!(complete(&script).await, Err(Timeout));
    assert_eq!(script.calls.count(), 4);
}

#[tokio::test(start_paused = true)]
async fn timeout_error_is_made_only_when_needed() {
    #[retry(max_retries = 1, timeout_ms = limit, timeout_error = format!("timeout {}", made.next()))]
    async fn wait(time: Duration, limit: u64, made: &Calls) -> Result<(), String> {
        sleep(time).await;
        Ok(())
    }
    let made = Calls::new();
    assert_eq!(wait(ms(9), 10, &made).await, Ok(()));
    assert_eq!(wait(secs(86_400), u64::MAX, &made).await, Ok(()));
    assert_eq!(wait(ms(11), 10, &made).await, Err("timeout 2".into()));
}

#[tokio::test(start_paused = true)]
async fn the_sleeper_waits_but_never_times() {
    #[retry(max_retries = 1, timeout_ms = 70, sleeper = |delay| async move { delays.push(delay) })]
    async fn hang(delays: &Log<Duration>) -> io::Result<()> {
        pending().await
    }
    let (delays, start) = (Log::new(), Instant::now());
    let error = hang(&delays).await.unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (io::ErrorKind::TimedOut, "the attempt timed out")
    );
    assert_eq!((delays.take(), start.elapsed()), (vec![secs(1)], ms(140)));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_attempt_is_dropped_before_the_hook_and_the_delay() {
    #[retry(max_retries = 1, timeout_ms = 10, on_retry = |_| free.push(lock.try_lock().is_ok()))]
    async fn hold(lock: &tokio::sync::Mutex<()>, free: &Log<bool>) -> io::Result<()> {
        let _guard = lock.lock().await;
        pending().await
    }
    let free = Log::new();
    assert!(hold(&tokio::sync::Mutex::new(()), &free).await.is_err());
    assert_eq!(free.take(), [true]);
}

#[tokio::test(start_paused = true)]
async fn a_boxed_error_leaves_the_future_send() {
    static BREAKER: CircuitBreaker = CircuitBreaker::new(9, secs(1));
    static SEEN: Log<String> = Log::new();
    #[retry(timeout_ms = 10, breaker = BREAKER, when = |error| !error.is::<std::fmt::Error>(), retry_after = |_| None,
            on_retry = |event| SEEN.push(event.error().unwrap().to_string()), on_give_up = |_| ())]
    async fn fetch(calls: Calls) -> Result<u32, Box<dyn Error>> {
        match calls.next() {
            1 => pending().await,
            2 => Err(io::Error::other("reset").into()),
            run => Ok(run),
        }
    }
    assert_eq!(tokio::spawn(async { fetch(Calls::new()).await.ok() }).await.unwrap(), Some(3));
    assert_eq!(SEEN.take(), ["the attempt timed out", "reset"]);
}

#[tokio::test]
async fn a_body_that_uses_up_the_cooperative_budget_still_times_out() {
    #[retry(max_retries = 0, timeout_ms = 5)]
    async fn spin() -> Result<(), Fault> {
        loop {
            tokio::task::coop::consume_budget().await;
        }
    }
    assert_eq!(spin().await, Err(Timeout));
}

#[test]
fn a_body_that_is_ready_at_once_starts_no_timer() {
    // Any timer panics on this runtime.
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(complete(&Script::new([]))), Ok(1));
}

#[tokio::test(start_paused = true)]
async fn the_time_limit_cuts_a_later_attempt_off_and_the_breaker_does_not_count_it() {
    #[retry(timeout_ms = 400, max_elapsed_ms = limit, base_delay_ms = 100, breaker = breaker, on_give_up = |event| reasons.push(event.reason()))]
    async fn hang(
        limit: u64,
        breaker: &CircuitBreaker,
        reasons: &Log<GiveUpReason>,
    ) -> Result<(), Fault> {
        pending().await
    }
    let (breaker, reasons, start) = (CircuitBreaker::new(2, secs(60)), Log::new(), Instant::now());
    assert_eq!(hang(700, &breaker, &reasons).await, Err(Timeout));
    assert_eq!((start.elapsed(), breaker.state()), (ms(700), CircuitState::Closed));

    // An attempt that had its whole timeout does count.
    assert_eq!(hang(400, &breaker, &reasons).await, Err(Timeout));
    assert_eq!(reasons.take(), [GiveUpReason::OutOfTime, GiveUpReason::CircuitOpen]);
}

#[tokio::test(start_paused = true)]
async fn timeout_error_coerces_to_the_error_type() {
    #[retry(timeout_ms = 1, timeout_error = Box::new(std::fmt::Error))]
    async fn hang() -> Result<(), Box<dyn Error>> {
        pending().await
    }
    assert!(hang().await.unwrap_err().is::<std::fmt::Error>());
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_does_not_name_the_timeout_stops_a_repeat() {
    #[retry(timeout_ms = 500, on = Fault::Busy)]
    async fn commit(calls: &Calls) -> Result<(), Fault> {
        calls.next();
        pending().await
    }
    #[retry(timeout_ms = 500, when = |_| method != "POST")]
    async fn send(method: &str, calls: &Calls) -> Result<(), Fault> {
        calls.next();
        pending().await
    }
    let calls = [(); 3].map(|()| Calls::new());
    let replies =
        [commit(&calls[0]).await, send("POST", &calls[1]).await, send("GET", &calls[2]).await];
    assert_eq!((replies, calls.map(|calls| calls.count())), ([Err(Timeout); 3], [1, 1, 4]));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_may_be_a_duration_or_none() {
    #[retry(max_retries = 0, timeout = limit)]
    async fn optional(limit: Option<Duration>) -> Result<(), Fault> {
        sleep(secs(5)).await;
        Ok(())
    }
    #[retry(max_retries = 0, timeout = Duration::MAX)]
    async fn endless() -> Result<(), Fault> {
        optional(None).await
    }
    assert_eq!((optional(Some(secs(4))).await, endless().await), (Err(Timeout), Ok(())));
}

#[tokio::test]
async fn work_before_the_first_await_counts() {
    // The second half needs less than the timeout, so only the sum can run past it.
    #[retry(timeout_ms = 300, max_elapsed_ms = 300)]
    async fn work() -> Result<(), Fault> {
        std::thread::sleep(ms(310));
        sleep(ms(150)).await;
        Ok(())
    }
    assert_eq!(work().await, Err(Timeout));
}

#[tokio::test]
async fn an_attempt_that_only_yields_is_cancelled_at_its_next_yield() {
    #[retry(timeout_ms = 9000, max_elapsed_ms = 30)]
    async fn busy_loop(steps: &Calls) -> Result<(), Fault> {
        loop {
            steps.next();
            std::thread::sleep(ms(20));
            smol::future::yield_now().await;
        }
    }
    let steps = Calls::new();
    assert_eq!(busy_loop(&steps).await, Err(Timeout));
    assert!(steps.count() <= 2);
}

#[tokio::test]
async fn a_hang_opens_the_breaker_when_the_two_limits_are_equal() {
    #[retry(timeout_ms = 20, max_elapsed_ms = 20, breaker = breaker)]
    async fn hang(breaker: &CircuitBreaker) -> Result<(), Fault> {
        pending().await
    }
    let breaker = CircuitBreaker::new(2, secs(3600));
    let replies = [hang(&breaker).await, hang(&breaker).await, hang(&breaker).await];
    assert_eq!(replies, [Err(Timeout), Err(Timeout), Err(Rejected)]);
}
