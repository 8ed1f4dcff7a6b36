//! `retry_after`, and the helpers of the `http` feature.

use crate::common::{Fault::*, *};
use ::http::{HeaderMap, HeaderValue, StatusCode};
use std::time::SystemTime;

#[sync_and_async]
async fn the_delay_is_the_larger_of_retry_after_and_backoff(clock: &FakeClock) {
    #[retry(max_retries = 3, max_delay_ms = 30_000, retry_after = Fault::get_retry_after)]
    async fn fetch(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    let script = Script::new([60, 1, 300, 5, 5].map(|retry_after| RetryAfter(secs(retry_after))));
    assert_eq!(fetch(&script).await, Err(RetryAfter(secs(5))));
    assert_eq!(script.calls.count(), 4);
    assert_eq!(clock.sleeps(), [secs(60), ms(2100), secs(300)]);
}

#[sync_and_async]
async fn a_retry_after_that_is_too_long_ends_the_call(clock: &FakeClock) {
    #[retry(retry_after = |error| error.get_retry_after())]
    async fn fetch(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    for retry_after in [secs(300) + ms(1), secs(3 * 86_400), Duration::MAX] {
        assert_eq!(
            fetch(&Script::new([RetryAfter(retry_after)])).await,
            Err(RetryAfter(retry_after))
        );
    }
    assert_eq!(clock.sleeps(), []);
}

#[sync_and_async]
async fn a_retry_after_within_the_backoff_is_never_too_long(clock: &FakeClock) {
    #[retry(retry_after = Fault::get_retry_after, max_retry_after_ms = 10)]
    async fn fetch(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    let script = Script::new([RetryAfter(secs(1)), RetryAfter(secs(3))]);
    assert_eq!(fetch(&script).await, Err(RetryAfter(secs(3))));
    assert_eq!(clock.sleeps(), [secs(1)]);
}

#[sync_and_async]
async fn only_a_random_jitter_lengthens_a_retry_after_and_by_up_to_a_tenth(_: &FakeClock) {
    #[retry(max_retries = 200, jitter = jitter, seed = 3, retry_after = |_| Some(secs(100)), on_retry = |event| delays.push(event.delay()))]
    async fn fail(jitter: Jitter, delays: &Log<Duration>) -> Result<(), ()> {
        Err(())
    }
    for jitter in JITTERS {
        let delays = Log::new();
        fail(jitter, &delays).await.unwrap_err();
        let delays = delays.take();
        let longest = if RANDOM_JITTERS.contains(&jitter) {
            secs(109)..=secs(110)
        } else {
            secs(100)..=secs(100)
        };
        assert!((secs(100)..secs(101)).contains(delays.iter().min().unwrap()));
        assert!(longest.contains(delays.iter().max().unwrap()));
    }
}

#[sync_and_async]
async fn the_largest_retry_after_does_not_overflow(clock: &FakeClock) {
    #[retry(policy = Policy::new().max_retry_after(Duration::MAX), jitter = full, retry_after = |_| Some(Duration::MAX))]
    async fn fail() -> Result<(), ()> {
        Err(())
    }
    assert_eq!((fail().await, clock.sleeps()), (Err(()), vec![Duration::MAX; 3]));
}

fn read_retry_after(headers: &[(&'static str, &str)]) -> Option<Duration> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        map.insert(*name, HeaderValue::from_bytes(value.as_bytes()).unwrap());
    }
    retry_core::http::retry_after(&map)
}

#[test]
fn transient_statuses() {
    for code in 100..1000 {
        let expected = [408, 425, 429].contains(&code)
            || (code / 100 == 5 && code != 501 && !(505..=511).contains(&code));
        assert_eq!(
            retry_core::http::is_transient(StatusCode::from_u16(code).unwrap()),
            expected,
            "{code}"
        );
    }
}

#[test]
fn headers_with_numbers() {
    for (value, expected) in
        [("120", secs(120)), ("0", ms(0)), ("0.1", ms(100)), (" 007\t", secs(7)), (".5", ms(500))]
    {
        assert_eq!(read_retry_after(&[("retry-after", value)]), Some(expected));
    }
    assert_eq!(read_retry_after(&[("retry-after", &"9".repeat(400))]), Some(Duration::MAX));
    assert_eq!(
        read_retry_after(&[("retry-after", "9"), ("retry-after-ms", "250.5")]),
        Some(Duration::from_micros(250_500))
    );
    assert_eq!(
        read_retry_after(&[("retry-after", "9"), ("retry-after-ms", "soon")]),
        Some(secs(9))
    );
}

#[test]
fn headers_with_dates() {
    for form in [
        "Sun, 06 Nov 1994 08:49:37 GMT",
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
    ] {
        assert_eq!(
            read_retry_after(&[("retry-after", form), ("date", "Sun, 06 Nov 1994 08:49:07 GMT")]),
            Some(secs(30))
        );
        assert_eq!(
            read_retry_after(&[("retry-after", form), ("date", "junk")]),
            Some(Duration::ZERO)
        );
    }
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + secs(3600));
    assert!(
        (secs(3500)..=secs(3600))
            .contains(&read_retry_after(&[("retry-after", &in_an_hour)]).unwrap())
    );
}

#[test]
fn junk_headers() {
    assert_eq!(read_retry_after(&[]), None);
    for junk in [
        "",
        ".",
        "-5",
        "1e3",
        "inf",
        "NaN",
        "1.2.3",
        "5 seconds",
        "५",
        "Sun, 99 Nov 1994 08:49:37 GMT",
    ] {
        assert_eq!(
            read_retry_after(&[("retry-after", junk), ("retry-after-ms", junk)]),
            None,
            "{junk}"
        );
    }
}

#[test]
fn a_exhausted_rate_limit_names_its_reset() {
    let reset = |remaining, reset| {
        let date = ("date", "Tue, 14 Nov 2023 22:13:20 GMT");
        let results = ["x-ratelimit", "ratelimit", "x-rate-limit"].map(|name| {
            let [left, end] = ["remaining", "reset"].map(|part| &*format!("{name}-{part}").leak());
            read_retry_after(&[(left, remaining), (end, reset), date])
        });
        assert_eq!(results, [results[0]; 3]);
        results[0]
    };
    let resets = ["30", "1700000060", "1700000000500", "1699999999", "1000000000", "1000000000000"];
    assert_eq!(
        resets.map(|value| reset("0", value)),
        [30_000, 60_000, 500, 0, 0, 0].map(|millis| Some(ms(millis)))
    );
    assert_eq!(reset("0", "999999999"), Some(secs(999_999_999)));
    assert_eq!([reset("1", "160"), reset("", "160"), reset("0", "soon")], [None; 3]);
    let both = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1"), ("retry-after", "7")];
    assert_eq!(read_retry_after(&both), Some(secs(7)));
}

#[test]
fn the_headers_of_azure_aws_and_the_ietf_draft() {
    for name in ["x-ms-retry-after-ms", "x-amz-retry-after"] {
        assert_eq!(read_retry_after(&[(name, "250")]), Some(ms(250)));
        assert_eq!(read_retry_after(&[(name, "250"), ("retry-after", "7")]), Some(secs(7)));
    }
    let limits = |text| read_retry_after(&[("ratelimit", text)]);
    assert_eq!(limits(r#""burst";r=0;t=5, "hour"; t=90; r=0, "day";r=3;t=900"#), Some(secs(90)));
    assert_eq!(
        [limits("r=0;t=8"), limits("a;r=1;t=8"), limits("a;r=0")],
        [Some(secs(8)), None, None]
    );
}

#[test]
fn the_longest_reset_of_the_exhausted_limits_wins() {
    let overflowing = ("x-ratelimit-reset-requests", "18446744073709551615s 1000ms");
    assert_eq!(read_retry_after(&[("x-ratelimit-remaining-requests", "0"), overflowing]), None);
    let openai = |requests, tokens| {
        read_retry_after(&[
            ("x-ratelimit-remaining-requests", requests),
            ("x-ratelimit-reset-requests", "1m30s"),
            ("x-ratelimit-remaining-tokens", tokens),
            ("x-ratelimit-reset-tokens", "1m2.5s"),
        ])
    };
    assert_eq!(
        [openai("0", "0"), openai("0", "9"), openai("9", "0"), openai("9", "9")],
        [Some(secs(90)), Some(secs(90)), Some(ms(62_500)), None]
    );
    let anthropic = [
        ("date", "Tue, 14 Nov 2023 22:13:20 GMT"),
        ("anthropic-ratelimit-input-tokens-remaining", "0"),
        ("anthropic-ratelimit-input-tokens-reset", "2023-11-14T22:14:00Z"),
        ("anthropic-ratelimit-requests-remaining", "1"),
        ("anthropic-ratelimit-requests-reset", "2023-11-14T23:00:00Z"),
    ];
    assert_eq!(read_retry_after(&anthropic), Some(secs(40)));
    let relative = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset-after", "1.5")];
    assert_eq!(read_retry_after(&relative), Some(ms(1500)));
    let combined = |remaining| {
        read_retry_after(&[("ratelimit", &format!("limit=9, remaining={remaining}, reset=50"))])
    };
    assert_eq!([combined(0), combined(1)], [Some(secs(50)), None]);
    assert_eq!(read_retry_after(&[&anthropic[..], &relative].concat()), Some(secs(40)));
}
