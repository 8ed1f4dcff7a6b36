//! Responses whose end is not marked, and downloads that cannot be resumed.

use super::*;
use retry_core::{retry, testing::FakeClock};

const CONNECTION_HEADERS: [Option<&str>; 3] = [None, Some("close"), Some("keep-alive")];

#[tokio::test]
async fn a_response_without_length_or_chunks_is_resumed_or_an_error() {
    for connection in CONNECTION_HEADERS {
        let cut = Behavior {
            framing: Framing::Close,
            connection,
            cuts: vec![400],
            ..Behavior::default()
        };
        let server = serve(1000, cut.clone()).await;
        assert_eq!(read(&create_fast_retry(3), get(&server.url)).await, (file(1000, 0), None));

        let without_validator = Behavior { validator: Validator::None, ..cut.clone() };
        let always_cut = Behavior { ranges: Ranges::Ignores, cuts: vec![400; 9], ..cut };
        for behavior in [without_validator, always_cut] {
            let (bytes, error) =
                read(&create_fast_retry(3), get(&serve(1000, behavior).await.url)).await;
            assert!(bytes.len() == 400 && error.unwrap().contains("may be incomplete"));
        }
    }
}

#[tokio::test]
async fn a_response_that_the_client_decompresses_is_the_file() {
    for (connection, repeats_encoding) in CONNECTION_HEADERS
        .into_iter()
        .flat_map(|connection| [(connection, false), (connection, true)])
    {
        let gzip =
            Behavior { compresses: true, connection, repeats_encoding, ..Behavior::default() };
        let server = serve(5000, gzip.clone()).await;
        assert_eq!(read(&create_fast_retry(3), get(&server.url)).await, (file(5000, 0), None));

        let server = serve(5000, Behavior { cuts: vec![4000; 9], ..gzip }).await;
        assert!(read(&create_fast_retry(3), get(&server.url)).await.1.is_some());
    }
    let gzip = Behavior { compresses: true, repeats_encoding: true, ..Behavior::default() };
    let server = serve(5000, Behavior { validator: Validator::None, ..gzip }).await;
    assert_eq!(read(&create_fast_retry(0), get(&server.url)).await, (file(5000, 0), None));
}

#[tokio::test]
async fn every_resume_waits_and_runs_the_hooks() {
    // Each response ends one byte after the overlap.
    let cuts = [vec![500], vec![33; 9]].concat();
    let behavior =
        Behavior { framing: Framing::Close, ranges: Ranges::Ignores, ..Behavior::default() };
    let cut_later = Behavior { cuts: (500..510).collect(), ..behavior.clone() };
    let cut_ranges = Behavior { ranges: Ranges::Honours, cuts, ..behavior };
    for behavior in [
        cut_later,
        cut_ranges,
        Behavior { ranges: Ranges::Caps, cuts: vec![9], ..Behavior::default() },
    ] {
        let is_confirmed = behavior.ranges != Ranges::Ignores;
        let (server, clock, hook_count) =
            (serve(10_000, behavior).await, FakeClock::new(), Arc::new(AtomicU32::new(0)));
        let counter = hook_count.clone();
        let retry = Retry::http(Policy::new()).on_retry(move |_| _ = counter.fetch_add(1, SeqCst));
        let (bytes, error) = clock.run_async(read(&retry, get(&server.url))).await;
        assert_eq!((bytes, error.is_none()), (file(10_000, 0), is_confirmed));

        let requests = server.requests.lock().unwrap();
        let resume_count =
            requests.iter().filter(|head| header(head, "if-range").is_some()).count();
        assert!(resume_count >= 10);
        assert_eq!(clock.sleeps(), vec![Duration::from_secs(1); resume_count]);
        assert_eq!(hook_count.load(SeqCst) as usize, resume_count);
    }
}

#[tokio::test]
async fn each_validator_resumes() {
    for validator in RESUMABLE {
        let server =
            serve(1000, Behavior { validator, cuts: vec![400], ..Behavior::default() }).await;
        assert_eq!(read(&create_fast_retry(3), get(&server.url)).await, (file(1000, 0), None));
        let has_weak_tag =
            matches!(validator, Validator::WeakAndOldDate | Validator::UnquotedAndOldDate);
        let resume = server.requests.lock().unwrap().pop().unwrap();
        assert_eq!(header(&resume, "range"), Some("bytes=368-"));
        assert_eq!(header(&resume, "if-range").is_none(), has_weak_tag);
    }
}

#[tokio::test]
async fn an_outer_retry_restarts_a_download_that_cannot_be_resumed() {
    #[retry(with = retry)]
    async fn fetch(retry: &Retry<http::Error>, url: &str) -> Result<Vec<u8>, http::Error> {
        Ok(http::download(retry, get(url)).await?.bytes().await?.into())
    }
    let cut = Behavior { cuts: vec![400], ..Behavior::default() };
    for (behavior, version, request_count) in [
        (Behavior { validator: Validator::None, ..cut.clone() }, 0, 2),
        (Behavior { changes_at: Some(1), ..cut.clone() }, 1, 3),
        (Behavior { ranges: Ranges::Answers416, ..cut.clone() }, 0, 3),
        (Behavior { ranges: Ranges::StartsEarly, ..cut }, 0, 3),
    ] {
        let (server, observed) = (serve(1000, behavior).await, ObservedRetry::new(1));
        assert_eq!(fetch(&observed.retry, &server.url).await.unwrap(), file(1000, version));
        assert_eq!(
            (server.requests.lock().unwrap().len(), observed.is_closed()),
            (request_count, true)
        );
    }
}

#[tokio::test]
async fn a_cut_without_a_validator_gives_up_once_and_keeps_its_cause() {
    for validator in [Validator::None, Validator::FreshDate] {
        let server =
            serve(999, Behavior { validator, cuts: vec![400], ..Behavior::default() }).await;
        let give_up_count = Arc::new(AtomicU32::new(0));
        let counter = give_up_count.clone();
        let retry = create_fast_retry(3).on_give_up(move |_| _ = counter.fetch_add(1, SeqCst));
        let error =
            http::download(&retry, get(&server.url)).await.unwrap().bytes().await.unwrap_err();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let text = String::from_iter(causes.map(ToString::to_string));
        assert!(
            text.contains("no strong `ETag`") && text.contains("the connection failed"),
            "{text}"
        );
        assert_eq!(give_up_count.load(SeqCst), 1);
    }
}
