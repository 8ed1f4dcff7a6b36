//! `Retry::stream`.

use crate::common::{Fault::*, *};
use futures_util::{Stream, StreamExt, stream};
use std::{pin::pin, sync::Arc};

type Item = Result<u32, Fault>;

/// The numbers from `from` up to `end`, a minute apart, cut after `count` of them.
fn numbers(from: u32, count: u32, end: u32) -> impl Stream<Item = Item> {
    let cut = (from + count < end).then_some(Err(Busy));
    stream::iter((from..end.min(from + count)).map(Ok).chain(cut)).then(async |item| {
        tokio::time::sleep(secs(60)).await;
        item
    })
}

#[tokio::test(start_paused = true)]
async fn a_healthy_stream_outlives_every_limit_and_loses_or_doubles_nothing() {
    let retry = Retry::new(Policy::new().max_retries(1).max_elapsed(secs(120)))
        .breaker(CircuitBreaker::new(1, secs(30)))
        .budget(RetryBudget::new(10, 0.1));
    let items =
        retry.stream(0, async |from| Ok(numbers(from, 3, 300)), |next, item| *next = item + 1);
    drop(retry);
    let collected = tokio::spawn(async {
        let (mut items, mut collected) = (pin!(items), Vec::new());
        // This cancels `next()` in every state.
        loop {
            match tokio::time::timeout(ms(700), items.next()).await {
                Ok(Some(item)) => collected.push(item.unwrap()),
                Ok(None) => return collected,
                Err(_) => {}
            }
        }
    });
    assert_eq!(collected.await.unwrap(), Vec::from_iter(0..300));
}

#[test]
fn it_ends_after_the_error_on_which_it_gives_up() {
    let (opens, clock) = (Log::new(), FakeClock::new());
    let sessions =
        [Err(Busy), Ok(vec![Ok(7), Err(Busy), Ok(0)]), Ok(vec![Err(Busy)]), Err(Status(1))];
    let mut sessions = sessions.into_iter();
    let open = |position: String| {
        opens.push(position);
        std::future::ready(sessions.next().unwrap().map(stream::iter))
    };
    let retry = Retry::new(Policy::new().max_retries(2));
    let mut items =
        retry.stream(String::new(), open, |position, item: &u32| *position = item.to_string());
    let read = [(); 4].map(|()| smol::block_on(clock.run_async(items.next())));
    assert_eq!(read, [Some(Ok(7)), Some(Err(Status(1))), None, None]);
    assert_eq!(
        (opens.take().join(","), clock.sleeps()),
        (",,7,7".into(), vec![secs(1), ms(2100), ms(4200)])
    );
}

#[tokio::test(start_paused = true)]
async fn the_time_limit_starts_at_the_first_poll() {
    let (retry, opens) =
        (Retry::new(Policy::new().max_retries(9).max_elapsed(secs(5))), Calls::new());
    let items = retry.stream((), async |()| opens.fail(9).map(|_| stream::empty()), |(), ()| ());
    tokio::time::advance(secs(60)).await;
    assert_eq!(items.collect::<Vec<_>>().await, [Err(3)]);
}

#[tokio::test(start_paused = true)]
async fn the_inner_stream_is_dropped_before_the_delay() {
    let connection = Arc::new(());
    let open = async |()| {
        let held = connection.clone();
        Ok(stream::iter([Item::Err(Busy)]).inspect(move |_| _ = &held))
    };
    let mut items = pin!(Retry::default().stream((), open, |(), _| ()));
    assert!(tokio::time::timeout(ms(500), items.next()).await.is_err());
    assert_eq!(Arc::strong_count(&connection), 1);
}

#[tokio::test(start_paused = true)]
async fn it_is_rejected_at_its_first_poll_and_as_a_probe_admits_the_calls_that_it_makes() {
    let breaker = Arc::new(CircuitBreaker::new(1, secs(30)));
    let retry = Retry::default().breaker(breaker.clone());
    let open = async |()| retry.run(|| Ok(stream::iter([Item::Ok(1)])));
    let [refused, probe] = [(); 2].map(|()| retry.stream((), open, |(), _| ()));
    try_once(&breaker, false).unwrap_err();
    assert_eq!(refused.collect::<Vec<_>>().await, [Err(Rejected)]);
    tokio::time::advance(secs(30)).await;
    assert_eq!(
        (probe.collect::<Vec<_>>().await, breaker.state()),
        (vec![Ok(1)], CircuitState::Closed)
    );
}

#[tokio::test]
async fn a_rejected_stream_lets_other_tasks_run() {
    let breaker = std::sync::Arc::new(CircuitBreaker::new(1, secs(9)));
    breaker.force_open();
    let (retry, other_task) = (Retry::default().breaker(breaker), tokio::spawn(async {}));
    for _ in 0..99 {
        let items = retry.stream((), async |()| Ok(futures_util::stream::empty()), |(), ()| ());
        assert_eq!(items.collect::<Vec<_>>().await, [Err(Rejected)]);
    }
    assert!(other_task.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_call_in_open_is_part_of_the_probe() {
    let retry = Retry::default().breaker(CircuitBreaker::new(1, secs(9)));
    retry.run(|| Err::<(), _>(Busy)).unwrap_err();
    tokio::time::sleep(secs(9)).await;
    let open = |()| std::future::ready(Ok(futures_util::stream::iter([retry.run(|| Ok(1))])));
    assert_eq!(retry.stream((), open, |(), _| ()).collect::<Vec<_>>().await, [Ok(1)]);
}

#[tokio::test(start_paused = true)]
async fn an_idle_stream_closes_the_breaker_that_it_probes() {
    let breaker = Arc::new(CircuitBreaker::new(1, secs(30)));
    let retry = Retry::default().breaker(breaker.clone());
    try_once(&breaker, false).unwrap_err();
    tokio::time::advance(secs(30)).await;
    let mut items = pin!(retry.stream((), async |()| Ok(stream::pending::<Item>()), |(), _| ()));
    assert!(tokio::time::timeout(ms(1), items.next()).await.is_err());
    assert_eq!((breaker.state(), retry.run(|| Ok(1))), (CircuitState::Closed, Ok(1)));
}

#[tokio::test(start_paused = true)]
async fn reset_after_counts_from_when_open_succeeded() {
    for (reset_after, open_time, connected_time, is_healthy) in
        [(None, 0, 5, true), (None, 9, 4, false), (Some(2), 0, 2, true), (Some(9), 0, 8, false)]
    {
        let delays = Arc::new(Log::new());
        let log = delays.clone();
        let retry = Retry::default().on_retry(move |event| log.push(event.delay()));
        let retry = reset_after.map(secs).into_iter().fold(retry, Retry::reset_after);
        let open = async |()| {
            tokio::time::sleep(secs(open_time)).await;
            Ok(stream::once(tokio::time::sleep(secs(connected_time))).map(|()| Item::Err(Busy)))
        };
        let mut items = pin!(retry.stream((), open, |(), _| ()));
        assert_eq!(tokio::time::timeout(secs(999), items.next()).await.is_err(), is_healthy);
        assert_eq!(delays.take().iter().all(|delay| *delay == secs(1)), is_healthy);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_open_that_fails_is_no_progress() {
    let opens = Calls::new();
    let open = async |()| {
        opens.next();
        tokio::time::sleep(secs(99)).await;
        Err::<stream::Empty<Item>, _>(Busy)
    };
    let retry = Retry::default().budget(RetryBudget::new(0, 0.0));
    assert_eq!(
        (retry.stream((), open, |(), _| ()).collect::<Vec<_>>().await, opens.count()),
        (vec![Err(Busy)], 1)
    );
}

#[test]
fn reset_after_of_a_retry_is_the_argument_of_that_name() {
    type Loop = fn(&Retry<Fault>, &dyn Fn() -> Item) -> Item;
    let loops: [Loop; 4] = [
        |retry, body| retrying!(with = retry, reset_after_ms = 10_000, || body()),
        |retry, body| retry.clone().reset_after(secs(10)).run(body),
        |retry, body| {
            let retry = retry.clone().reset_after(secs(1));
            retrying!(with = retry, reset_after_ms = 10_000, || body())
        },
        |retry, body| {
            let mut call = retry.clone().reset_after(secs(10)).start()?;
            loop {
                let Err(error) = body() else { return Ok(0) };
                sleep(call.failed(&error).map_err(|_| error)?);
            }
        },
    ];
    for run in loops {
        let (clock, calls) = (FakeClock::new(), Calls::new());
        let body = || {
            clock.advance(secs(if calls.next() == 3 { 10 } else { 9 }));
            Err(Busy)
        };
        assert_eq!(
            clock.run(|| run(&Retry::default().budget(RetryBudget::new(4, 0.0)), &body)),
            Err(Busy)
        );
        assert_eq!(clock.sleeps(), [1000, 2100, 1000, 2100, 4200].map(ms));
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_is_timed_under_any_retry() {
    for retry in [Retry::default(), Retry::default().budget(RetryBudget::new(9, 0.0))] {
        let open =
            async |()| Ok(stream::once(tokio::time::sleep(secs(5))).map(|()| Item::Err(Busy)));
        assert!(
            tokio::time::timeout(secs(999), pin!(retry.stream((), open, |(), _| ())).next())
                .await
                .is_err()
        );
    }
}
