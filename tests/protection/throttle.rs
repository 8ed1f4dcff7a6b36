//! The throttle: its pace, its queue, and what it learns.

use crate::common::{Fault::*, *};
use futures_util::{FutureExt, StreamExt, future::join_all, stream};
use std::{
    cell::Cell,
    future::ready,
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};
use tokio::time::{Instant, sleep};
use tower::{Layer, ServiceExt, service_fn};

const LIMITED: Fault = Status(429);

fn create_retry(policy: Policy, throttle: impl Into<Shared<Throttle>>) -> Retry<Fault> {
    let classify = |fault: &Fault| match *fault {
        LIMITED | RetryAfter(_) => ErrorClass::RateLimited,
        Fatal => ErrorClass::Client,
        _ => ErrorClass::Server,
    };
    let retry = Retry::new(policy).when(Fault::is_transient).retry_after(Fault::get_retry_after);
    retry.classify(classify).throttle(throttle)
}

/// Returns the milliseconds from `start` to the attempt.
#[retry(with = retry)]
async fn get_start_time(retry: &Retry<Fault>, start: Instant) -> Result<u128, Fault> {
    Ok(start.elapsed().as_millis())
}

#[retry(with = retry, max_retries = 0)]
async fn try_once(retry: &Retry<Fault>, result: Result<(), Fault>) -> Result<(), Fault> {
    result
}

#[sync_and_async]
async fn a_known_limit_allows_one_second_of_burst_and_then_paces(clock: &FakeClock) {
    #[retry(with = retry, sleeper = |_| ())]
    fn call_with_sleeper(retry: &Retry<Fault>) -> Result<(), Fault> {
        Ok(())
    }
    #[retry(with = retry)]
    async fn call(retry: &Retry<Fault>) -> Result<(), Fault> {
        Ok(())
    }
    let retry = create_retry(Policy::new(), Throttle::per_second(4.0));
    for _ in 0..2 {
        clock.advance(secs(99));
        for _ in 0..5 {
            call(&retry).await.unwrap();
        }
        call_with_sleeper(&retry).unwrap();
    }
    assert_eq!(clock.sleeps(), [ms(250); 4]);
}

#[test]
fn a_rate_that_is_not_positive_is_adaptive_and_an_extreme_one_does_not_panic() {
    let clock = FakeClock::new();
    for rate in [0.0, -0.0, -1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        for throttle in [Throttle::per_second(rate), Throttle::per_minute(rate)] {
            assert_eq!(throttle.rate(), None);
            let retry = create_retry(Policy::new(), throttle);
            assert!((0..99).all(|_| clock.run(|| retry.run(|| Ok(()))).is_ok()));
        }
    }
    assert_eq!(clock.sleeps(), []);
    for (rate, expected) in [(f64::MIN_POSITIVE, Err(Timeout)), (f64::MAX, Ok(2))] {
        let retry = create_retry(Policy::new().max_elapsed(secs(99)), Throttle::per_second(rate));
        let script = Script::new([LIMITED]);
        assert_eq!(clock.run(|| retry.run(|| script.play())), expected);
    }
}

#[test]
fn an_adaptive_throttle_costs_no_allocation_until_a_rate_limit() {
    static THROTTLE: Throttle = Throttle::adaptive();
    let retry = create_retry(Policy::new().max_retries(0), &THROTTLE);
    let allocations = allocation_counter::measure(|| {
        assert!((0..999).all(|_| retry.run(|| Ok(())).is_ok()));
    });
    assert!([Busy, Fatal].into_iter().all(|fault| retry.run(|| Err::<(), _>(fault)).is_err()));
    assert_eq!((allocations.count_total, THROTTLE.rate()), (0, None));
    assert_eq!(retry.run(|| Err::<(), _>(LIMITED)), Err(LIMITED));
    assert!(THROTTLE.rate().is_some());
}

#[tokio::test(start_paused = true)]
async fn retry_after_pauses_every_caller_even_if_its_own_call_gives_up() {
    for (retry_after, expected) in [(secs(2), 2000), (secs(9999), 5000), (Duration::MAX, 5000)] {
        let retry = create_retry(Policy::new().max_retry_after(secs(5)), Throttle::adaptive());
        let start = Instant::now();
        assert!(try_once(&retry, Err(RetryAfter(retry_after))).await.is_err());
        let times = join_all((0..20).map(|_| get_start_time(&retry, start))).await;
        assert!(
            times[0] == Ok(expected) && times.is_sorted_by_key(|time| time.unwrap()),
            "{times:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn waiters_go_in_order_and_retries_go_first() {
    let (retry, order) =
        (create_retry(Policy::new().base_delay(ms(1500)), Throttle::per_second(1.0)), Log::new());
    let call = async |index| {
        let script = Script::new(if index == 0 { vec![Busy] } else { vec![] });
        retry.run_async(|| ready(script.play()).inspect(|_| order.push(index))).await
    };
    join_all((0..5).map(call)).await;
    assert_eq!(order.take(), [0, 1, 0, 2, 3, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_waiter_uses_no_slot() {
    let (retry, start) = (create_retry(Policy::new(), Throttle::per_second(1.0)), Instant::now());
    let call = |timeout| tokio::time::timeout(ms(timeout), get_start_time(&retry, start));
    let times = join_all([9, 500, 9999, 200, 9999].map(call)).await;
    assert_eq!(Vec::from_iter(times.into_iter().flatten().flatten()), [0, 1000, 2000]);

    // The `Call` outlives its future.
    let mut call = retry.start().unwrap();
    assert!(call.ready().now_or_never().is_none());
    assert_eq!(get_start_time(&retry, start).await, Ok(3000));
    assert_eq!(
        (call.ready().await, call.ready().await, start.elapsed()),
        (Ok(()), Ok(()), secs(4))
    );
}

#[tokio::test(start_paused = true)]
async fn waiters_that_nothing_polls_do_not_block_the_queue() {
    let (retry, start) = (create_retry(Policy::new(), Throttle::per_second(1.0)), Instant::now());
    // While the body of `then` runs, the calls in the buffer are not polled.
    let calls = stream::iter(0..10).map(|_| get_start_time(&retry, start)).buffered(5);
    let calls = calls.then(|_| get_start_time(&retry, start)).collect::<Vec<_>>();
    let times = tokio::time::timeout(secs(99), calls).await.unwrap();
    assert!(times.len() == 10 && times.iter().all(Result::is_ok));
}

#[tokio::test(start_paused = true)]
async fn each_waiter_costs_constant_time_and_memory() {
    const COUNT: usize = 100_000;
    let (retry, poll_count) =
        (create_retry(Policy::new(), Throttle::per_second(1000.0)), Cell::new(0));
    let start = Instant::now();
    let mut calls = Vec::from_iter((0..COUNT).map(|_| Box::pin(get_start_time(&retry, start))));
    let allocations = allocation_counter::measure(|| {
        calls.retain_mut(|call| {
            call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
        });
    });
    assert!(allocations.bytes_max < 400 * COUNT as u64, "{allocations:?}");
    let calls = calls.into_iter().map(|mut call| {
        let poll_count = &poll_count;
        std::future::poll_fn(move |cx| {
            poll_count.set(poll_count.get() + 1);
            call.as_mut().poll(cx)
        })
    });
    assert!(stream::FuturesUnordered::from_iter(calls).all(|time| ready(time.is_ok())).await);
    assert!(
        poll_count.get() <= 3 * COUNT && start.elapsed() == secs(99),
        "{poll_count:?} {:?}",
        start.elapsed()
    );
}

#[tokio::test(start_paused = true)]
async fn a_service_that_only_limits_ends_each_call_at_max_elapsed() {
    let (reasons, calls) = (Arc::new(Log::new()), Calls::new());
    let (log, policy) = (reasons.clone(), Policy::new().max_retries(u32::MAX).max_delay(secs(1)));
    let retry = create_retry(policy.max_elapsed(secs(120)), Throttle::adaptive())
        .on_give_up(move |event| log.push(event.reason()));
    let (start, call) =
        (Instant::now(), |_| retry.run_async(|| ready(calls.fail(u32::MAX).or(Err(LIMITED)))));
    assert!(join_all((0..1000).map(call)).await.iter().all(|result| *result == Err(Timeout)));
    assert_eq!((start.elapsed(), reasons.take()), (secs(120), vec![GiveUpReason::OutOfTime; 1000]));
    assert!(calls.count() < 12, "{calls:?}");
}

#[sync_and_async]
async fn the_queue_has_its_own_error_whatever_stands_beside_with(clock: &FakeClock) {
    #[retry(with = retry, max_elapsed_ms = 500, breaker = breaker, breaker_error = Fatal, reset_after_ms = 0)]
    async fn call(retry: &Retry<Fault>, breaker: &CircuitBreaker) -> Result<(), Fault> {
        Ok(())
    }
    let retry = Retry::new(Policy::new()).throttle_else(Throttle::per_minute(1.0), || Status(408));
    let breaker = CircuitBreaker::new(1, secs(9));
    assert_eq!(
        [call(&retry, &breaker).await, call(&retry, &breaker).await],
        [Ok(()), Err(Status(408))]
    );
    assert_eq!((clock.sleeps(), breaker.state()), (vec![ms(500)], CircuitState::Closed));
}

#[tokio::test(start_paused = true)]
async fn waiting_holds_no_permit_and_is_no_part_of_the_timeout() {
    #[retry(with = retry, timeout_ms = 10)]
    async fn call(retry: &Retry<Fault>) -> Result<(), Fault> {
        sleep(ms(5)).await;
        Ok(())
    }
    let breaker = Arc::new(CircuitBreaker::new(1, secs(1)));
    let unthrottled = Retry::new(Policy::new()).breaker(breaker.clone());
    let retry = create_retry(Policy::new(), Throttle::per_minute(1.0)).breaker(breaker.clone());
    assert_eq!(try_once(&retry, Err(Busy)).await, Err(Busy));
    assert_eq!(call(&retry).now_or_never(), None, "a rejection yields");
    sleep(secs(1)).await;
    let mut waiting = pin!(call(&retry));
    assert!(waiting.as_mut().now_or_never().is_none());
    assert_eq!((call(&unthrottled).await, waiting.await), (Ok(()), Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_breaker_that_opens_rejects_the_whole_queue_at_the_next_slot() {
    let retry = create_retry(Policy::new(), Throttle::per_second(1.0))
        .breaker(CircuitBreaker::new(2, secs(99)));
    let start = Instant::now();
    let results = join_all((0..1000).map(|_| try_once(&retry, Err(Busy)))).await;
    assert_eq!((&results[..2], &results[2..]), (&[Err(Busy); 2][..], &[Err(Rejected); 998][..]));
    assert!(start.elapsed() <= secs(2));
}

#[tokio::test(start_paused = true)]
async fn only_answers_raise_the_rate_and_never_above_the_known_limit() {
    let throttle = Arc::new(Throttle::per_second(10.0));
    let retry = create_retry(Policy::new(), throttle.clone());
    let repeat = async |result, count| {
        for _ in 0..count {
            assert_eq!(try_once(&retry, result).await, result);
        }
        throttle.rate().unwrap()
    };
    for answer in [Ok(()), Err(Fatal)] {
        let lowered = repeat(Err(LIMITED), 3).await;
        sleep(secs(3600)).await;
        assert!(lowered < 3.0 && repeat(Err(Busy), 99).await == lowered, "{lowered}");
        assert_eq!(repeat(answer, 999).await, 10.0);
    }
}

#[tokio::test(start_paused = true)]
async fn idle_time_does_not_lower_the_estimate() {
    let throttle = Arc::new(Throttle::per_second(100.0));
    let retry = create_retry(Policy::new(), throttle.clone());
    for _ in 0..2 {
        sleep(secs(86_400)).await;
        join_all((0..500).map(|_| try_once(&retry, Ok(())))).await;
    }
    assert!(try_once(&retry, Err(LIMITED)).await.is_err());
    assert!(throttle.rate().unwrap() > 80.0, "{throttle:?}");
}

#[tokio::test(start_paused = true)]
async fn it_finds_any_rate_from_one_a_minute_to_thousands_a_second() {
    for (rate, worker_count, call_count) in
        [(1.0 / 60.0, 2, 40), (1.0, 8, 400), (40.0, 64, 4000), (3000.0, 300, 150_000)]
    {
        let retry = create_retry(Policy::new().max_retries(5), Throttle::adaptive());
        let (start, burst) = (Instant::now(), f64::max(rate, 2.0));
        let (bucket, rejections) = (Cell::new((burst, 0.0)), Calls::new());
        let send = async || {
            let ((tokens, updated), now) = (bucket.get(), start.elapsed().as_secs_f64());
            let tokens = burst.min(tokens + (now - updated) * rate);
            bucket.set((if tokens < 1.0 { tokens } else { tokens - 1.0 }, now));
            sleep(ms(20)).await;
            if tokens < 1.0 { rejections.fail(u32::MAX).or(Err(LIMITED)) } else { Ok(0) }
        };
        let calls = stream::iter(0..call_count)
            .map(|_| retry.run_async(&send))
            .buffer_unordered(worker_count);
        assert!(calls.all(|result| ready(result.is_ok())).await, "{rate}");
        let ratio = start.elapsed().as_secs_f64() * rate / f64::from(call_count);
        assert!(
            ratio < 1.25 && rejections.count() < 25 + call_count / 100,
            "{rate} {ratio} {rejections:?}"
        );
    }
}

#[test]
fn threads_and_other_executors_share_one_pace() {
    let (retry, times) = (create_retry(Policy::new(), Throttle::per_second(200.0)), Log::new());
    let (start, record) = (Instant::now(), || Ok(()).inspect(|()| times.push(Instant::now())));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..30).for_each(|_| retry.run(record).unwrap()));
            scope.spawn(|| {
                (0..30).for_each(|_| smol::block_on(retry.run_async(|| ready(record()))).unwrap())
            });
        }
    });
    let times = times.take();
    assert!(times.len() == 240 && *times.iter().max().unwrap() - start >= ms(199));
}

#[tokio::test(start_paused = true)]
async fn a_thread_that_blocks_under_paused_time_does_not_hang() {
    let retry = create_retry(Policy::new().max_elapsed(ms(100)), Throttle::per_second(100.0));
    assert!((0..103).all(|_| retry.run(|| Ok(())).is_ok()));
    assert!(try_once(&retry, Err(RetryAfter(secs(99)))).await.is_err());
    assert_eq!(retry.run(|| Ok(())), Err(Timeout));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_continues_after_a_success_waits_for_each_attempt() {
    let (retry, start) = (
        create_retry(Policy::new().max_elapsed(secs(2)), Throttle::per_second(1.0)),
        Instant::now(),
    );
    let mut call = retry.start().unwrap();
    for second in 0..5 {
        call.ready().await.unwrap();
        assert_eq!(call.check(Ok(start.elapsed())).await, Ok(Some(secs(second))));
    }
}

#[tokio::test(start_paused = true)]
async fn for_error_shares_the_throttle_and_converts_its_error() {
    let retry = create_retry(Policy::new().max_elapsed(secs(1)), Throttle::per_minute(1.0));
    let converted: Retry<Option<Fault>> = retry.for_error(Option::as_ref);
    assert_eq!(try_once(&retry, Ok(())).await, Ok(()));
    assert_eq!(converted.run_async(|| ready(Ok(()))).await, Err(Some(Timeout)));
}

#[tokio::test(start_paused = true)]
async fn per_host_gives_each_origin_a_throttle() {
    /// It has no exact size, so it is never sent twice.
    #[derive(Clone)]
    struct UnsizedBody;

    impl http_body::Body for UnsizedBody {
        type Data = bytes::Bytes;
        type Error = TimedOut;

        fn poll_frame(
            self: std::pin::Pin<&mut Self>,
            _: &mut Context<'_>,
        ) -> Poll<Option<Result<http_body::Frame<Self::Data>, TimedOut>>> {
            Poll::Ready(None)
        }
    }
    let retry =
        Retry::http(Policy::new().max_elapsed(ms(1500))).throttle(Throttle::per_second(1.0));
    let start = Instant::now();
    let respond = |_| ready(Ok::<_, TimedOut>(::http::Response::new(start.elapsed().as_secs())));
    let service = http::Layer::new(retry).per_host().layer(service_fn(respond));
    let send = async |host| {
        let request =
            ::http::Request::put(format!("http://{host}.invalid")).body(UnsizedBody).unwrap();
        let response = service.clone().oneshot(request).await;
        response.map(::http::Response::into_body).map_err(|error| error.is::<TimedOut>())
    };
    assert_eq!(
        join_all(["a", "a", "b", "a", "b"].map(send)).await,
        [Ok(0), Ok(1), Ok(0), Err(true), Ok(1)]
    );
}

/// Makes one attempt for each result, and returns the rate after each, rounded to 0.01.
fn record_rates(
    clock: &FakeClock,
    throttle: &Arc<Throttle>,
    results: &[Result<(), Fault>],
) -> Vec<f64> {
    let retry = create_retry(Policy::new().max_retries(0), throttle.clone());
    let record_rate = |result: &Result<(), Fault>| {
        assert_eq!(clock.run(|| retry.run(|| *result)), *result);
        (throttle.rate().unwrap() * 100.0).round() / 100.0
    };
    results.iter().map(record_rate).collect()
}

const FIRST_CYCLE: [Result<(), Fault>; 5] = [Err(LIMITED), Ok(()), Ok(()), Ok(()), Err(LIMITED)];

#[test]
fn a_cycle_starts_below_the_estimate_and_then_speeds_up() {
    let (clock, throttle) = (FakeClock::new(), Arc::default());
    // Three were accepted in 1.68 s. The geometric mean of that rate and 7 is 3.54, of which it takes 95%.
    assert_eq!(record_rates(&clock, &throttle, &FIRST_CYCLE), [1.0, 3.0, 5.0, 7.0, 3.36]);
    assert!(format!("{throttle:?}").starts_with("Throttle { rate: Some(3.36"));
    let rates = record_rates(&clock, &throttle, &[Ok(()); 999]);
    assert_eq!((rates[4], (rates[998] - rates[898]).round()), (3.54, 50.0));
}

#[test]
fn an_estimate_falls_by_half_at_most_unless_the_limit_has_always_been_low() {
    let starved = [Err(LIMITED), Err(LIMITED), Err(LIMITED), Ok(()), Err(LIMITED)];
    let (clock, throttle) = (FakeClock::new(), Arc::default());
    record_rates(&clock, &throttle, &FIRST_CYCLE);
    assert_eq!([(); 3].map(|()| record_rates(&clock, &throttle, &starved)[4]), [1.68, 0.84, 0.42]);

    let throttle = Arc::default();
    let first_rate = record_rates(&clock, &throttle, &[Err(LIMITED), Ok(()), Err(LIMITED)])[2];
    assert_eq!((first_rate, record_rates(&clock, &throttle, &starved)[4]), (0.71, 0.02));
}

#[test]
fn a_success_that_did_not_wait_or_precedes_the_last_decrease_raises_nothing() {
    let (clock, throttle) = (FakeClock::new(), Arc::<Throttle>::default());
    record_rates(&clock, &throttle, &FIRST_CYCLE);
    let mut call = create_retry(Policy::new(), throttle.clone()).start().unwrap();
    clock.run(|| call.ready_blocking()).unwrap();
    let lowered = record_rates(&clock, &throttle, &[Err(LIMITED)]);
    call.succeeded();
    clock.advance(secs(9));
    assert_eq!(record_rates(&clock, &throttle, &[Ok(())]), lowered);
}

#[test]
fn each_idle_time_counts_as_a_second() {
    let (clock, throttle) = (FakeClock::new(), Arc::new(Throttle::per_second(100.0)));
    for _ in 0..99 {
        record_rates(&clock, &throttle, &[Ok(())]);
        clock.advance(secs(3600));
    }
    // About one a second was accepted, and the geometric mean of that and 100 is 10.
    assert!(
        (9.0..10.0).contains(&record_rates(&clock, &throttle, &[Err(LIMITED)])[0]),
        "{throttle:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_was_overtaken_joins_the_queue_again() {
    let (retry, start) = (create_retry(Policy::new(), Throttle::per_second(1.0)), Instant::now());
    let mut stalled = [(); 4].map(|()| Box::pin(get_start_time(&retry, start)));
    assert_eq!(stalled.each_mut().map(|call| call.now_or_never()), [Some(Ok(0)), None, None, None]);
    assert_eq!(get_start_time(&retry, start).await, Ok(5000));
    assert_eq!(join_all(stalled.into_iter().skip(1).rev()).await, [6000, 7000, 8000].map(Ok));
}

#[test]
fn a_thread_is_woken_when_it_becomes_the_head() {
    let (clock, retry) =
        (FakeClock::new(), create_retry(Policy::new(), Throttle::per_second(1e-6)));
    clock.run(|| retry.run(|| Ok(()))).unwrap();
    let mut head = Box::pin(clock.run_async(retry.run_async(|| ready(Ok(())))));
    assert!(head.as_mut().now_or_never().is_none());
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| clock.run(|| retry.run(|| Ok(()))));
        std::thread::sleep(ms(50));
        drop(head);
        assert_eq!(waiter.join().unwrap(), Ok(()));
    });
}

#[tokio::test(start_paused = true)]
async fn a_retry_in_the_queue_is_made_even_if_the_breaker_opens() {
    let breaker = Arc::new(CircuitBreaker::new(9, secs(99)));
    let retry = create_retry(Policy::new(), Throttle::per_minute(1.0)).breaker(breaker.clone());
    let script = Script::new([Busy]);
    let (result, ()) = tokio::join!(
        retry.run_async(|| ready(script.play())),
        sleep(secs(9)).map(|()| breaker.force_open())
    );
    assert_eq!(result, Ok(2));
}

#[test]
fn the_wait_for_a_slot_does_not_count_towards_reset_after() {
    let retry = create_retry(Policy::new(), Throttle::per_minute(1.0)).reset_after(secs(9));
    let script = Script::new([Busy; 9]);
    assert_eq!(
        (FakeClock::new().run(|| retry.run(|| script.play())), script.calls.count()),
        (Err(Busy), 4)
    );
}
