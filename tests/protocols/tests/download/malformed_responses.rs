//! Responses that the generated servers never give, written out one by one.

use super::*;
use std::sync::Mutex;
use tokio::io::AsyncWriteExt;

/// A response whose `Content-Length` may promise more than its body, and is then cut.
fn sized(head: &str, length: usize, body: &str) -> String {
    format!("{head}\r\ncontent-length: {length}\r\n\r\n{body}")
}

fn chunked_and_cut(head: &str, body: &str) -> String {
    format!("{head}\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n", body.len())
}

fn chunked(head: &str, body: &str) -> String {
    chunked_and_cut(head, body) + "0\r\n\r\n"
}

const WHOLE: &str = "HTTP/1.1 200 -\r\nconnection: close\r\netag: \"1\"";

fn part(range: &str) -> String {
    WHOLE.replace("200", "206") + "\r\ncontent-range: bytes " + range
}

fn encode_latin1(text: &str) -> Vec<u8> {
    text.chars().map(|character| character as u8).collect()
}

/// Asserts the bytes, the message of any error, and that every response was requested.
async fn expect(range: Option<&str>, replies: &[String], bytes: &str, cause: Option<&str>) {
    let left = Arc::new(Mutex::new(Vec::from(replies).into_iter()));
    let queue = left.clone();
    let address = listen(move |mut connection| {
        let reply = queue.lock().unwrap().next().unwrap_or_default();
        async move {
            connection.read_u8().await?;
            connection.write_all(&encode_latin1(&reply)).await?;
            connection.shutdown().await?;
            connection.read_to_end(&mut Vec::new()).await
        }
    });
    let request = get(&format!("http://{}", address.await));
    let request = range.into_iter().fold(request, |request, range| request.header("range", range));
    let (got, error) = read(&create_fast_retry(3), request).await;
    let context = format!("{replies:?} {error:?}");
    assert_eq!(
        (&got[..], error.is_some()),
        (&encode_latin1(bytes)[..], cause.is_some()),
        "{context}"
    );
    assert!(error.unwrap_or_default().contains(cause.unwrap_or_default()), "{context}");
    assert_eq!(left.lock().unwrap().len(), 0, "{context}");
}

#[tokio::test]
async fn only_a_range_may_leave_out_the_encoding_and_none_may_change_it() {
    let encoded = |head: &str, name| format!("{head}\r\ncontent-encoding: {name}");
    let first = || sized(&encoded(WHOLE, "compress"), 4, "ab");
    expect(None, &[first(), sized(&part("0-3/4"), 4, "abcd")], "abcd", None).await;
    for second in [sized(WHOLE, 4, "abcd"), sized(&encoded(&part("0-3/4"), "exi"), 4, "abcd")] {
        expect(None, &[first(), second], "ab", Some("has changed")).await;
    }
}

#[tokio::test]
async fn another_length_is_another_file() {
    let longer = [sized(WHOLE, 4, "ab"), sized(&part("0-4/5"), 5, "abcde")];
    expect(None, &longer, "ab", Some("has changed")).await;
    let shorter = [chunked_and_cut(WHOLE, "abc"), sized(WHOLE, 2, "ab")];
    expect(None, &shorter, "abc", Some("has changed")).await;
}

#[tokio::test]
async fn bytes_past_the_range_are_left_out() {
    expect(Some("bytes=0-1"), &[sized(&part("0-3/4"), 4, "abcd")], "ab", None).await;
}

#[tokio::test]
async fn an_orderly_end_short_of_what_is_known_is_a_cut() {
    let below_what_came =
        [chunked_and_cut(WHOLE, "abcd"), chunked(WHOLE, "ab"), chunked(WHOLE, "abcde")];
    expect(None, &below_what_came, "abcde", None).await;
    let below_the_length =
        [sized(WHOLE, 4, "ab"), chunked(WHOLE, "abc"), sized(&part("0-3/4"), 4, "abcd")];
    expect(None, &below_the_length, "abcd", None).await;
}

#[tokio::test]
async fn a_range_with_nothing_new_is_the_end_only_of_a_file_of_unknown_length() {
    let first = || chunked_and_cut(WHOLE, "ab");
    expect(None, &[first(), sized(&part("0-1/*"), 2, "ab")], "ab", None).await;
    let cause = Some("did not send the requested range");
    expect(None, &[first(), sized(&part("0-1/4"), 2, "ab")], "ab", cause).await;
}

#[tokio::test]
async fn a_range_that_is_empty_or_past_the_length_is_rejected() {
    for (range, body) in [("2-1/4", ""), ("0-4/4", "abcde")] {
        let replies = [sized(WHOLE, 4, "ab"), chunked(&part(range), body)];
        expect(None, &replies, "ab", Some("did not send the requested range")).await;
    }
}

#[tokio::test]
async fn the_close_of_an_http_1_0_connection_does_not_show_that_the_file_is_whole() {
    let first = "HTTP/1.0 200 -\r\netag: \"1\"\r\n\r\nab".to_owned();
    expect(None, &[first, sized(&part("0-3/4"), 4, "abcd")], "abcd", None).await;
}

#[tokio::test]
async fn another_overlap_is_another_file() {
    let replies = [sized(WHOLE, 4, "ab"), sized(&part("0-3/4"), 4, "axcd")];
    expect(None, &replies, "ab", Some("has changed")).await;
}

#[tokio::test]
async fn only_a_final_coding_of_chunked_marks_the_end() {
    let first = format!("{WHOLE}\r\ntransfer-encoding: chunked, other\r\n\r\nab");
    expect(None, &[first, sized(&part("0-3/4"), 4, "abcd")], "abcd", None).await;
}

#[tokio::test]
async fn a_weak_tag_needs_both_headers_unchanged() {
    const DATE: &str = "\r\nlast-modified: Tue, 14 Nov 2023 22:13:10 GMT";
    let weaken =
        |head: &str| head.replace("\"1\"", "W/\"1\"") + "\r\ndate: Tue, 14 Nov 2023 22:13:20 GMT";
    let (first, rest) = (sized(&(weaken(WHOLE) + DATE), 4, "ab"), weaken(&part("0-3/4")) + DATE);
    expect(None, &[first.clone(), sized(&rest, 4, "abcd")], "abcd", None).await;
    for changed in
        [rest.replace(DATE, ""), rest.replace(":10", ":11"), rest.replace("W/\"1", "W/\"2")]
    {
        expect(None, &[first.clone(), sized(&changed, 4, "abcd")], "ab", Some("has changed")).await;
    }
}

fn format_close_delimited(body: &str) -> String {
    format!("{WHOLE}\r\n\r\n{body}")
}

#[tokio::test]
async fn a_close_is_the_end_only_if_the_same_file_proves_to_be_decompressed() {
    const GZIP: &str = "\u{1f}\u{8b}";
    let (range, incomplete) = (part("0-1/9"), Some("may be incomplete"));
    for (body, head, start, cause) in [
        ("ab", &range, GZIP, None),
        ("ab", &range, "ab", incomplete),
        ("ab", &range.replace("\"1\"", "\"2\""), GZIP, incomplete),
        ("ab", &WHOLE.into(), GZIP, incomplete),
        (GZIP, &range, GZIP, incomplete),
    ] {
        expect(
            None,
            &[format_close_delimited(body), format_close_delimited(body), sized(head, 2, start)],
            body,
            cause,
        )
        .await;
    }
}

#[tokio::test]
async fn a_total_confirms_a_close_and_an_empty_or_short_response_is_a_cut() {
    expect(None, &[format_close_delimited("ab"), sized(&part("0-1/2"), 2, "ab")], "ab", None).await;
    expect(
        None,
        &[format_close_delimited(""), format_close_delimited(""), sized(WHOLE, 2, "ab")],
        "ab",
        None,
    )
    .await;
    expect(None, &[""; 4].map(format_close_delimited), "", Some("the connection failed")).await;
    let short = [
        chunked_and_cut(WHOLE, "ab"),
        chunked(&part("0-3/*"), "ab"),
        sized(&part("0-3/4"), 4, "abcd"),
    ];
    expect(None, &short, "abcd", None).await;
}
