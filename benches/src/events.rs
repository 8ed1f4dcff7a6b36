//! Server-sent events from a server on loopback.

use crate::{Outcome, table_header};
use futures_util::StreamExt;
use retry_core::{Policy, Retry, http};
use std::{
    hint::black_box,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    time::Instant,
};

const TOTAL_LENGTH: usize = 32 << 20;
const READERS: [&str; 3] = ["`event_source`", "reqwest-eventsource", "sse-core's decoder alone"];

/// Serves events with as many bytes of data as the path says.
fn send_events(mut connection: TcpStream) -> Outcome {
    let lines = BufReader::new(&connection).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length: usize =
        head[0].split([' ', '/']).find_map(|segment| segment.parse().ok()).ok_or("no length")?;
    let event_count = (1 << 20) / length;
    let block = String::from_iter(
        (0..event_count)
            .map(|id| format!("event: delta\nid: {id}\ndata: {}\n\n", "x".repeat(length))),
    );
    connection.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n",
    )?;
    Ok((0..TOTAL_LENGTH >> 20).try_for_each(|_| connection.write_all(block.as_bytes()))?)
}

/// Returns how many bytes of data it has read.
async fn read_events(reader_index: usize, url: &str, event_count: usize) -> Outcome<usize> {
    let (client, mut length) = (reqwest::Client::builder().no_proxy().build()?, 0);
    match reader_index {
        0 => {
            let mut events =
                http::event_source(&Retry::http(Policy::new()), client.get(url)).take(event_count);
            while let Some(event) = events.next().await {
                length += black_box(event?).data.len();
            }
        }
        1 => {
            let request = reqwest_012::Client::builder().no_proxy().build()?.get(url);
            let mut events = reqwest_eventsource::EventSource::new(request)?.take(event_count + 1);
            while let Some(event) = events.next().await {
                if let reqwest_eventsource::Event::Message(event) = black_box(event?) {
                    length += event.data.len();
                }
            }
        }
        _ => {
            let (mut response, mut decoder) =
                (client.get(url).send().await?, sse_core::SseDecoder::new());
            while let Some(mut chunk) = response.chunk().await? {
                while let Some(Ok(sse_core::SseEvent::Message(event))) =
                    black_box(decoder.next(&mut chunk))
                {
                    length += event.data.len();
                }
            }
        }
    }
    Ok(length)
}

pub fn report() -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|connection| _ = send_events(connection))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;

    // The rows take turns, and each keeps its best time.
    let mut speeds = [[0.0_f64; 2]; READERS.len()];
    for _ in 0..3 {
        for (reader_index, speeds) in speeds.iter_mut().enumerate() {
            for (speed, length) in speeds.iter_mut().zip([128, 64 << 10]) {
                let (url, start) = (format!("http://{address}/{length}"), Instant::now());
                assert_eq!(
                    runtime.block_on(read_events(reader_index, &url, TOTAL_LENGTH / length))?,
                    TOTAL_LENGTH
                );
                *speed = speed.max((TOTAL_LENGTH >> 20) as f64 / start.elapsed().as_secs_f64());
            }
        }
    }
    table_header(&[
        "server-sent events, MiB of data per second",
        "128-byte events",
        "64 KiB events",
    ]);
    READERS
        .iter()
        .zip(speeds)
        .for_each(|(name, [small, large])| println!("| {name} | {small:.0} | {large:.0} |"));
    Ok(())
}
