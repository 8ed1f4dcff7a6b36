//! `http::download` gives the exact file, or an error that names the cause.

#[path = "../common/mod.rs"]
mod common;
mod framing;
mod malformed_responses;
mod nginx;
mod server;

use common::{flaky_server::FlakyServer, *};
use futures_lite::StreamExt;
use reqwest::RequestBuilder;
use retry_core::{CircuitBreaker, Policy, Retry, RetryBudget, http};
use server::*;
use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};
use tokio::{io::AsyncReadExt, net::TcpStream};

fn create_fast_retry(retries: u32) -> Retry<http::Error> {
    Retry::http(Policy::new().max_retries(retries).base_delay(Duration::ZERO))
}

fn get(url: &str) -> RequestBuilder {
    build_client(client()).get(url)
}

/// The test servers close each connection, even after `Connection: keep-alive`.
fn build_client(builder: reqwest::ClientBuilder) -> reqwest::Client {
    builder.pool_max_idle_per_host(0).build().unwrap()
}

/// The bytes that were delivered, and the error if there was one.
async fn read(retry: &Retry<http::Error>, request: RequestBuilder) -> (Vec<u8>, Option<String>) {
    let mut bytes = Vec::new();
    let all = async {
        let response = http::download(retry, request).await?;
        let (length, mut chunks) = (response.content_length(), response.bytes_stream());
        while let Some(chunk) = chunks.next().await {
            bytes.extend(chunk?);
        }
        assert!(length.is_none_or(|length| length == bytes.len() as u64));
        Ok::<_, http::Error>(())
    };
    let error = all.await.err().map(|error| error.to_string());
    (bytes, error)
}

const CAUSES: [&str; 4] =
    ["no strong `ETag`", "has changed", "did not send the requested range", "may be incomplete"];
const RESUMABLE: [Validator; 5] = {
    use Validator::*;
    [Strong, WeakAndOldDate, UnquotedAndOldDate, OldDate, OldDateNotRepeated]
};

/// Returns the cause, if the download failed.
async fn check(seed: u64) -> Option<&'static str> {
    use {Framing as F, Ranges as R, Validator as V};
    let mut random = fastrand::Rng::with_seed(seed);
    let length = random.usize(1..40_000);
    let odd = [
        R::IgnoresIfRange,
        R::Ignores,
        R::Caps,
        R::StartsEarly,
        R::SendsAll,
        R::MisreportsTotal,
        R::Answers416,
    ];
    let behavior = Behavior {
        ranges: random.choice(odd).filter(|_| random.bool()).unwrap_or_default(),
        validator: random
            .choice([&RESUMABLE[1..], &[V::Weak, V::FreshDate, V::None]].concat())
            .filter(|_| random.bool())
            .unwrap_or_default(),
        framing: random.choice([F::Length, F::Chunked, F::Close]).unwrap(),
        connection: random.choice([None, Some("close"), Some("keep-alive")]).unwrap(),
        repeats_encoding: random.bool(),
        compresses: random.u8(..8) == 0,
        changes_at: (random.u8(..5) == 0).then(|| random.usize(1..4)),
        cuts: (0..random.u8(..6))
            .map(|_| {
                [0, length, random.usize(..length), random.usize(..=length / 4)][random.usize(..4)]
            })
            .collect(),
        stalls: random.u8(..20) == 0,
    };
    let server = serve(length, behavior.clone()).await;
    let timeout = Duration::from_millis(if behavior.stalls { 300 } else { 60_000 });
    let mut request = build_client(client().read_timeout(timeout)).get(&server.url);
    let (first, mut expected) = (random.usize(..length), 0..length);
    if random.u8(..4) == 0 && !behavior.compresses {
        let last = random.usize(first..length + 9);
        let (range, end) = match random.u8(..3) {
            0 => (format!("{first}-{last}"), length.min(last + 1)),
            1 => (format!("{first}-"), length),
            _ => (format!("-{}", length - first), length),
        };
        request = request.header("range", format!("bytes={range}"));
        expected = if behavior.ranges == R::Ignores { expected } else { first..end };
    }

    let (bytes, error) = read(&create_fast_retry(9), request).await;
    let context = format!("seed {seed}: {behavior:?} {expected:?} {} {error:?}", bytes.len());
    let is_start = |version| file(length, version)[expected.clone()].starts_with(&bytes);
    assert!(is_start(0) || is_start(1), "{context}");
    assert!(
        server
            .requests
            .lock()
            .unwrap()
            .iter()
            .all(|head| header(head, "accept-encoding") == Some("identity"))
    );
    let Some(error) = error else {
        assert_eq!(bytes.len(), expected.len(), "{context}");
        return None;
    };
    let is_compliant = [R::Honours, R::IgnoresIfRange, R::Caps].contains(&behavior.ranges)
        || (behavior.ranges == R::Ignores && behavior.framing != F::Close);
    let has_validator = RESUMABLE.contains(&behavior.validator);
    assert!(
        !(is_compliant && has_validator && behavior.changes_at.is_none() && !behavior.compresses),
        "{context}"
    );
    Some(
        CAUSES
            .into_iter()
            .chain(["decompressed", "416"])
            .find(|cause| error.contains(cause))
            .expect(&context),
    )
}

#[tokio::test]
async fn any_server_and_any_cuts_give_the_exact_file_or_the_cause() {
    let mut outcomes = Vec::new();
    for batch in 0..40 {
        outcomes.extend(
            tokio::task::JoinSet::from_iter((0..50).map(|index| check(batch * 50 + index)))
                .join_all()
                .await,
        );
    }
    assert!(outcomes.iter().filter(|end| end.is_none()).count() > 600);
    assert!(outcomes.into_iter().flatten().collect::<BTreeSet<_>>().is_superset(&CAUSES.into()));
}

#[tokio::test]
async fn a_download_that_advances_outlives_every_limit_and_requests_only_the_overlap_twice() {
    let server = serve(32 << 20, Behavior { cuts: vec![2 << 20; 99], ..Behavior::default() }).await;
    let retry = create_fast_retry(1)
        .budget(RetryBudget::new(0, 0.0))
        .breaker(CircuitBreaker::new(1, Duration::MAX));
    assert!(read(&retry, get(&server.url)).await == (file(32 << 20, 0), None));
    let requests = server.requests.lock().unwrap();
    let requested = requests
        .iter()
        .skip(1)
        .map(|head| (header(head, "range").unwrap().to_owned(), header(head, "if-range")));
    let starts = (1..=16).map(|part| part * ((2 << 20) - 32));
    assert!(requested.eq(starts.map(|start| (format!("bytes={start}-"), Some("\"0\"")))));
}

#[tokio::test]
async fn skipped_bytes_are_no_progress() {
    let server = serve(
        999,
        Behavior { ranges: Ranges::Ignores, cuts: vec![400; 99], ..Behavior::default() },
    )
    .await;
    let (bytes, error) = read(&create_fast_retry(3), get(&server.url)).await;
    assert!(error.unwrap().ends_with("the connection failed before the response was complete"));
    assert_eq!((bytes.len(), server.requests.lock().unwrap().len()), (400, 4));
}

#[tokio::test]
async fn before_the_first_byte_any_version_will_do_and_the_head_is_its_own() {
    let server =
        serve(9, Behavior { cuts: vec![0], changes_at: Some(1), ..Behavior::default() }).await;
    let response = http::download(&create_fast_retry(1), get(&server.url)).await.unwrap();
    assert_eq!(response.headers()["etag"], "\"1\"");
    assert_eq!(response.bytes().await.unwrap(), file(9, 1));
}

#[tokio::test]
async fn the_head_describes_the_whole_range_even_if_it_comes_in_parts() {
    let server = serve(5000, Behavior { ranges: Ranges::Caps, ..Behavior::default() }).await;
    let response =
        http::download(&create_fast_retry(1), get(&server.url).header("range", "Bytes=10-2509"))
            .await
            .unwrap();
    assert_eq!(response.headers()["content-range"], "bytes 10-2509/5000");
    assert_eq!(response.headers()["content-length"], "2500");
    assert_eq!(response.content_length(), Some(2500));
    assert_eq!(response.bytes().await.unwrap(), file(5000, 0)[10..2510]);
}

#[tokio::test]
async fn an_empty_file_and_a_304_come_as_they_are() {
    assert_eq!(
        read(&create_fast_retry(0), get(&serve(0, Behavior::default()).await.url)).await,
        (vec![], None)
    );
    let server = FlakyServer::start([flaky_server::Reply::Status(304)]);
    assert_eq!(
        http::download(&create_fast_retry(0), get(&server.url)).await.unwrap().status(),
        304
    );
}

#[tokio::test]
async fn a_bad_request_is_rejected_before_anything_is_sent() {
    let server = serve(9, Behavior::default()).await;
    let ranges = ["bytes=0-1,4-5", "bytes=5-1", "items=0-1", "bytes=-", "bytes=0-,-1"];
    let ranges =
        ranges.map(|range| (get(&server.url).header("range", range), "one `Range` of bytes"));
    let twice = get(&server.url).header("range", "bytes=0-1").header("range", "bytes=4-5");
    let others =
        [(twice, "one `Range`"), (client().build().unwrap().post(&server.url), "must be a GET")];
    for (request, cause) in ranges.into_iter().chain(others) {
        assert!(read(&create_fast_retry(3), request).await.1.unwrap().contains(cause));
    }
    assert_eq!(server.requests.lock().unwrap().len(), 0);
}

#[tokio::test]
async fn a_real_file_server_behind_a_proxy_that_cuts() {
    let (saved, content) = (tempfile::NamedTempFile::new().unwrap(), file(3 << 20, 5));
    std::fs::write(&saved, &content).unwrap();
    saved.as_file().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    let files = axum::Router::new().fallback_service(tower_http::services::ServeFile::new(&saved));
    let server = FlakyServer::serving(files);
    let (url, connections) =
        start_cutting_proxy(server.url.replace("http://", ""), u32::MAX, |_| ()).await;
    let (bytes, error) = read(&create_fast_retry(3), get(&url)).await;
    assert_eq!((error, bytes == content), (None, true));
    assert!(connections.load(SeqCst) > 10);
}

/// Returns its URL and its count of connections. It cuts the first `cut_count` of them, each after
/// 20 to 200 kB, and runs `on_connect` with the index of each.
async fn start_cutting_proxy(
    upstream: String,
    cut_count: u32,
    on_connect: impl Fn(u32) + Send + 'static,
) -> (String, Arc<AtomicU32>) {
    let connection_count = Arc::new(AtomicU32::new(0));
    let counter = connection_count.clone();
    let address = listen(move |mut client| {
        let (upstream, index) = (upstream.clone(), counter.fetch_add(1, SeqCst));
        on_connect(index);
        let limit = fastrand::Rng::with_seed(index.into()).u64(20_000..200_000);
        async move {
            let mut server = TcpStream::connect(upstream).await?;
            let ((mut requests, mut to_client), (responses, mut to_server)) =
                (client.split(), server.split());
            let mut responses = responses.take(if index < cut_count { limit } else { u64::MAX });
            tokio::select! {
                end = tokio::io::copy(&mut requests, &mut to_server) => end,
                end = tokio::io::copy(&mut responses, &mut to_client) => end,
            }
        }
    });
    (format!("http://{}", address.await), connection_count)
}
