//! What a response's headers say about trying again.

use core::time::Duration;
use http::{HeaderMap, HeaderName, header::AsHeaderName};
use std::time::UNIX_EPOCH;

/// The delay that a response asks for.
///
/// ```
/// # use std::time::Duration;
/// let mut headers = http::HeaderMap::new();
/// headers.insert("retry-after", "1.5".parse().unwrap());
/// assert_eq!(retry_core::http::retry_after(&headers), Some(Duration::from_millis(1500)));
/// ```
///
/// It reads `retry-after-ms`, or else `Retry-After` as seconds (fractions too) or as any of the three
/// HTTP date forms. Without those, the longest of these wins:
///
/// - `x-ms-retry-after-ms` and `x-amz-retry-after`, both in milliseconds;
/// - the reset of each rate limit whose remaining count is 0.
///
/// | remaining count | reset |
/// |---|---|
/// | `x-ratelimit-remaining` | `x-ratelimit-reset`, `x-ratelimit-reset-after` |
/// | `x-ratelimit-remaining-requests`, `-tokens` | `x-ratelimit-reset-requests`, `-tokens` |
/// | `anthropic-ratelimit-*-remaining` | `anthropic-ratelimit-*-reset` |
/// | `RateLimit-Remaining`, `X-Rate-Limit-Remaining` | `RateLimit-Reset`, `X-Rate-Limit-Reset` |
/// | `r` or `remaining` in `RateLimit` | `t` or `reset` beside it |
///
/// A reset is a duration such as `1m2.5s`, an RFC 3339 time in UTC, or a number. A number below 1e9 is
/// seconds from now, one from 1e12 is milliseconds since 1970, and one between is seconds since 1970.
///
/// A date counts from the `Date` header if there is one, so a skewed local clock does no harm.
/// Past dates give zero, huge numbers saturate, and junk is ignored.
#[must_use]
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| get_header_text(headers, name);
    let millis = |name| parse_number(text(name)?, 1000.0);
    millis("retry-after-ms")
        .or_else(|| parse_number(text("retry-after")?, 1.0))
        .or_else(|| get_time_until(headers, parse_date(text("retry-after")?)?))
        .or_else(|| {
            let resets =
                list_resets(headers).flatten().filter_map(|reset| parse_reset(headers, reset));
            resets
                .chain(["x-ms-retry-after-ms", "x-amz-retry-after"].into_iter().filter_map(millis))
                .max()
        })
}

pub(super) fn is_rate_limit_exhausted(headers: &HeaderMap) -> bool {
    list_resets(headers).next().is_some()
}

/// The reset of each limit whose remaining count is 0, or `None` where the server gives none.
fn list_resets(headers: &HeaderMap) -> impl Iterator<Item = Option<&str>> {
    const PREFIXES: [&str; 4] =
        ["x-ratelimit-", "x-rate-limit-", "ratelimit-", "anthropic-ratelimit-"];
    let counts = headers.keys().map(HeaderName::as_str).filter(|name| {
        let is_limit = PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        is_limit && name.contains("remaining") && is_zero(get_header_text(headers, *name))
    });
    let in_own_headers = counts.flat_map(|name| {
        ["reset", "reset-after"]
            .map(|reset| get_header_text(headers, name.replace("remaining", reset)))
    });
    // A line is `limit=9, remaining=0, reset=30`, or lists limits such as `"burst";r=0;t=30`.
    let lines = headers.get_all("ratelimit").into_iter().filter_map(|line| line.to_str().ok());
    let limits = lines.flat_map(|line| {
        line.split(',').map(|limit| (limit, "r", "t")).chain([(line, "remaining", "reset")])
    });
    let spent = limits.filter(|(limit, count, _)| is_zero(get_parameter(limit, count)));
    in_own_headers.chain(spent.map(|(limit, _, reset)| get_parameter(limit, reset)))
}

fn parse_reset(headers: &HeaderMap, reset: &str) -> Option<Duration> {
    let Some(time) = parse_number(reset, 1.0) else {
        let timestamp = || humantime::parse_rfc3339(reset).ok()?.duration_since(UNIX_EPOCH).ok();
        return crate::time::parse::parse_duration(reset)
            .ok()
            .or_else(|| get_time_until(headers, timestamp()?));
    };
    match time.as_secs() {
        ..1_000_000_000 => Some(time),
        1_000_000_000..1_000_000_000_000 => get_time_until(headers, time),
        _ => get_time_until(headers, time / 1000),
    }
}

/// `time` counts from the Unix epoch.
fn get_time_until(headers: &HeaderMap, time: Duration) -> Option<Duration> {
    let now = || web_time::UNIX_EPOCH.elapsed().ok();
    Some(time.saturating_sub(get_header_text(headers, "date").and_then(parse_date).or_else(now)?))
}

fn get_parameter<'a>(limit: &'a str, name: &str) -> Option<&'a str> {
    limit.split([';', ',']).find_map(|part| part.trim().strip_prefix(name)?.strip_prefix('='))
}

fn is_zero(text: Option<&str>) -> bool {
    text.and_then(|text| parse_number(text, 1.0)) == Some(Duration::ZERO)
}

pub(super) fn get_header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn parse_number(text: &str, units_per_second: f64) -> Option<Duration> {
    // A float parser alone would also take signs, exponents, `inf` and `NaN`.
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let units: f64 = text.parse().ok().filter(|_| is_decimal)?;
    Some(Duration::try_from_secs_f64(units / units_per_second).unwrap_or(Duration::MAX))
}

/// The time since the Unix epoch.
pub(super) fn parse_date(text: &str) -> Option<Duration> {
    httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()
}
