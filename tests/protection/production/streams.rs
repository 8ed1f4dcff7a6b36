//! A thousand streams under the README's `Retry`.

use super::simulation::{create_readme_policy, readme};
use crate::common::*;
use futures_util::{StreamExt, stream};
use std::{pin::pin, sync::Arc};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

const STREAM_COUNT: u64 = 1000;

/// What a connection that is opened at some second does. `None` refuses it.
type Behavior = fn(u64) -> Option<Connection>;

struct Connection {
    has_item: bool,
    /// The second at which it is reset.
    end: u64,
}

struct Record {
    /// The second of each attempt to connect.
    attempts: Vec<u64>,
    /// The errors of the streams that have ended.
    errors: Vec<http::Error>,
    is_breaker_open: bool,
}

impl Record {
    fn count_attempts(&self, seconds: std::ops::Range<u64>) -> u64 {
        self.attempts.iter().filter(|second| seconds.contains(second)).count() as u64
    }
}

async fn simulate(seconds: u64, behavior: Behavior) -> Record {
    let (start, attempts, (retry, _)) = (Instant::now(), Arc::new(Log::new()), readme(0));
    let mut tasks = JoinSet::new();
    for seed in 0..STREAM_COUNT {
        let (attempts, retry) =
            (attempts.clone(), retry.clone().policy(create_readme_policy().seed(seed)));
        let open = move |()| {
            let now = start.elapsed().as_secs();
            attempts.push(now);
            std::future::ready(behavior(now).ok_or_else(|| create_error(503)).map(
                |Connection { has_item, end }| {
                    let reset = stream::once(sleep_until(start + secs(end)))
                        .map(|()| Err(create_error(502)));
                    stream::iter(has_item.then_some(Ok(()))).chain(reset)
                },
            ))
        };
        tasks.spawn(async move {
            let mut errors =
                pin!(retry.stream((), open, |(), ()| ()).filter_map(async |item| item.err()));
            timeout(secs(seconds), errors.next()).await.ok().flatten()
        });
    }
    let errors = tasks.join_all().await.into_iter().flatten().collect();
    Record { attempts: attempts.take(), errors, is_breaker_open: retry.start().is_err() }
}

fn create_error(status: u16) -> http::Error {
    http::Error::from_status(::http::Method::GET, status.try_into().unwrap())
}

#[tokio::test(start_paused = true)]
async fn idle_streams_outlive_the_resets_of_a_proxy_and_a_client_timeout() {
    let behaviors: [(u64, Behavior); 3] = [
        (10, |now| Some(Connection { has_item: false, end: now + 10 })),
        (60, |now| Some(Connection { has_item: false, end: now + 60 })),
        (3600, |now| Some(Connection { has_item: false, end: now + 3600 })),
    ];
    for (period, behavior) in behaviors {
        let record = simulate(period * 12, behavior).await;
        assert!(record.errors.is_empty() && !record.is_breaker_open);
        assert!((10..=12).contains(&(record.attempts.len() as u64 / STREAM_COUNT)), "{period}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_restart_ends_no_stream() {
    let record = simulate(300, |now| match now {
        ..100 => Some(Connection { has_item: true, end: 100 }),
        100..103 => None,
        _ => Some(Connection { has_item: true, end: 9999 }),
    })
    .await;
    assert_eq!((record.errors.len(), record.count_attempts(100..300)), (0, 2 * STREAM_COUNT));
    assert!((100..300).all(|second| record.count_attempts(second..second + 1) <= STREAM_COUNT));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_fails_after_each_first_item_gets_the_longest_backoff() {
    let record = simulate(3600, |now| Some(Connection { has_item: true, end: now })).await;
    // The cap is 60 s, and the jitter draws from its upper half.
    assert!(
        record.errors.is_empty() && record.count_attempts(600..3600) < STREAM_COUNT * 3000 / 40
    );
    assert!((600..3600).all(|second| record.count_attempts(second..second + 1) < 60));
}

#[tokio::test(start_paused = true)]
async fn a_dead_server_ends_each_stream_with_its_real_error() {
    let record =
        simulate(300, |now| (now < 100).then_some(Connection { has_item: true, end: 100 })).await;
    assert!(record.errors.iter().all(|error| error.status().is_some_and(|status| status == 503)));
    assert_eq!(
        (record.errors.len() as u64, record.count_attempts(100..300)),
        (STREAM_COUNT, 3 * STREAM_COUNT)
    );
}
