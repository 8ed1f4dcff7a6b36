//! Loops in the shapes of those in reqwest-retry, object_store, kube-runtime and foundationdb, on
//! `Call`. None needs a wrapper type or a nested `Result`.

use crate::common::{Fault::*, *};
use crate::flaky_server::{FlakyServer, Reply};
use futures_util::{Stream, StreamExt, stream};
use reqwest::{RequestBuilder, Response};
use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

fn get(server: &FlakyServer) -> RequestBuilder {
    reqwest::Client::builder().no_proxy().build().unwrap().get(&server.url)
}

fn get_error(response: &Response) -> Option<Fault> {
    let retry_after = http::retry_after(response.headers());
    let status = Some(response.status()).filter(|status| http::is_transient(*status))?;
    Some(retry_after.map_or(Status(status.as_u16()), RetryAfter))
}

/// A middleware: a response gives its `retry_after`, is kept, and at the end is returned as `Ok`.
async fn pass_on(
    mut call: Call<Fault>,
    request: impl Fn() -> RequestBuilder,
) -> reqwest::Result<Response> {
    loop {
        let reply = request().send().await;
        let Some(fault) = reply.as_ref().map_or(Some(Busy), get_error) else {
            call.succeeded();
            return reply;
        };
        let Ok(delay) = call.failed(&fault) else { return reply };
        drop(reply);
        sleep_async(delay).await;
    }
}

#[tokio::test]
async fn a_middleware_returns_the_last_response() {
    let limited = Reply::Full(429, &[("retry-after", "7")], "later");
    let (server, clock) =
        (FlakyServer::start([Reply::Close, limited.clone(), limited]), FakeClock::new());
    let retry = Retry::new(Policy::new().max_retries(2)).retry_after(Fault::get_retry_after);
    let response = clock.run_async(pass_on(retry.start().unwrap(), || get(&server))).await.unwrap();
    assert_eq!(
        (response.text().await.unwrap(), clock.sleeps()),
        ("later".into(), vec![secs(1), secs(7)])
    );
}

/// An object store: a 200 may hold an error, a rejection's body is read only at the end, and one
/// count spans the requests of an operation.
async fn fetch(
    call: &mut Call<Fault>,
    request: impl Fn() -> RequestBuilder,
) -> Result<String, String> {
    loop {
        let (fault, unread) = match request().send().await {
            Ok(response) if response.status().is_success() => match response.text().await {
                Ok(text) if !text.contains("<Error>") => return Ok(text),
                _ => (Busy, None),
            },
            Ok(response) => (get_error(&response).unwrap_or(Fatal), Some(response)),
            Err(_) => (Busy, None),
        };
        match (call.failed(&fault), unread) {
            (Ok(delay), _) => sleep_async(delay).await,
            (Err(end), Some(it)) => {
                return Err(format!("{end}: {}", it.text().await.unwrap_or_default()));
            }
            (Err(end), None) => return Err(end.to_string()),
        }
    }
}

#[tokio::test]
async fn an_object_store_shares_one_count_between_requests() {
    let slow = Reply::Full(503, &[], "slow down");
    let script = [
        Reply::Full(200, &[], "<Error>"),
        Reply::Close,
        Reply::Full(200, &[], "part"),
        slow.clone(),
        slow,
    ];
    let (server, clock) = (FlakyServer::start(script), FakeClock::new());
    let mut call = Retry::default().when(Fault::is_transient).start().unwrap();
    assert_eq!(clock.run_async(fetch(&mut call, || get(&server))).await.unwrap(), "part");
    let error = clock.run_async(fetch(&mut call, || get(&server))).await.unwrap_err();
    assert_eq!(error, "gave up at attempt 4: no attempts left: slow down");
}

/// A watcher: it hands each error on, and then backs off.
struct Watcher<S> {
    events: Option<S>,
    call: Call<Fault>,
    delay: Option<Sleep>,
}

impl<S: Stream<Item = Result<u32, Fault>> + Unpin> Stream for Watcher<S> {
    type Item = S::Item;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        if let Some(delay) = &mut self.delay {
            ready!(Pin::new(delay).poll(cx));
            self.delay = None;
        }
        let Some(events) = &mut self.events else { return Poll::Ready(None) };
        let event = ready!(events.poll_next_unpin(cx));
        match &event {
            Some(Err(error)) => match self.call.failed(error) {
                Ok(delay) => self.delay = Some(sleep_async(delay)),
                Err(_) => self.events = None,
            },
            _ => self.call.succeeded(),
        }
        Poll::Ready(event)
    }
}

#[test]
fn a_watcher_yields_each_error_and_an_event_resets_the_backoff() {
    let events = [Err(Busy), Err(Busy), Ok(1), Err(Busy), Err(Busy), Err(Busy), Ok(2)];
    let (call, clock) =
        (Retry::new(Policy::new().max_retries(2)).start().unwrap(), FakeClock::new());
    let watcher = Watcher { events: Some(stream::iter(events)), call, delay: None };
    assert_eq!(smol::block_on(clock.run_async(watcher.collect::<Vec<_>>())), events[..6]);
    assert_eq!(clock.sleeps(), [1000, 2100, 1000, 2100].map(ms));
}

/// Each step consumes it, and the database itself does the waiting.
struct Transaction<'a> {
    commits: &'a Script,
    resets: &'a Script,
}

impl Transaction<'_> {
    async fn commit(self) -> Result<u32, (Self, Fault)> {
        self.commits.play().map_err(|error| (self, error))
    }

    async fn back_off(self) -> Result<Self, Fault> {
        self.resets.play().map(|_| self)
    }
}

async fn transact(retry: &Retry<Fault>, mut transaction: Transaction<'_>) -> Result<u32, Fault> {
    let mut call = retry.start()?;
    loop {
        let (failed, error) = match transaction.commit().await {
            Ok(version) => return Ok(version).inspect(|_| call.succeeded()),
            Err(failure) => failure,
        };
        call.failed(&error).map_err(|_| error)?;
        transaction = failed.back_off().await?;
    }
}

#[tokio::test]
async fn a_transaction_is_passed_from_attempt_to_attempt() {
    // A commit that timed out may have gone through.
    let retry = Retry::<Fault>::default().when(|error| *error != Timeout);
    let cases: [(&[_], &[_], _); 4] = [
        (&[Busy, Busy], &[], Ok(3)),
        (&[Busy, Timeout], &[], Err(Timeout)),
        (&[Busy], &[Fatal], Err(Fatal)),
        (&[Busy; 9], &[], Err(Busy)),
    ];
    for (commits, resets, expected) in cases {
        let (commits, resets) = (&Script::new(commits), &Script::new(resets));
        assert_eq!(transact(&retry, Transaction { commits, resets }).await, expected);
    }
}
