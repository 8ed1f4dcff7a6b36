//! Large downloads from a server on loopback.

use crate::{Outcome, table_header};
use retry_core::{Policy, Retry, http};
use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

const GIB: u64 = 1 << 30;
static SERVED: AtomicU64 = AtomicU64::new(0);
static REQUESTS: AtomicU64 = AtomicU64::new(0);

/// Serves `/<length>/<bytes before each cut>`.
fn answer(mut connection: TcpStream) -> Outcome {
    let lines = BufReader::new(&connection).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let numbers: Vec<u64> =
        head[0].split([' ', '/']).filter_map(|segment| segment.parse().ok()).collect();
    let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
    let (length, cut, first) = (numbers[0], numbers[1], range.map_or(Ok(0), str::parse)?);
    let status = match range {
        Some(_) => format!("206 Part\r\ncontent-range: bytes {first}-{}/{length}", length - 1),
        None => "200 OK".into(),
    };
    let headers = format!("connection: close\r\netag: \"1\"\r\ncontent-length: {}", length - first);
    write!(connection, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n")?;
    REQUESTS.fetch_add(1, SeqCst);
    let (block, mut left) = (vec![7; 1 << 18], cut.min(length - first));
    SERVED.fetch_add(left, SeqCst);
    while left > 0 {
        left -= connection.write(&block[..block.len().min(left as usize)])? as u64;
    }
    Ok(())
}

/// Seconds.
async fn fetch(url: &str, length: u64, cuts: u64, resumes: bool) -> Outcome<f64> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    let request = client.get(format!("{url}/{length}/{}", length.div_ceil(cuts + 1) + 32));
    let (retry, start) = (Retry::http(Policy::new().base_delay(Duration::ZERO)), Instant::now());
    let mut response =
        if resumes { http::download(&retry, request).await? } else { request.send().await? };
    let mut received = 0;
    while let Some(chunk) = response.chunk().await? {
        received += chunk.len() as u64;
    }
    assert_eq!(received, length);
    Ok(start.elapsed().as_secs_f64())
}

/// Since the last call, in MiB.
fn peak_memory() -> Outcome<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    std::fs::write("/proc/self/clear_refs", "5")?;
    Ok(peak.ok_or("no VmHWM")?.parse::<f64>()? / 1024.0)
}

pub fn report() -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|connection| answer(connection).expect("a reply"))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;

    table_header(&[
        "`download`, cut 100 times",
        "requests",
        "bytes served twice",
        "peak memory, MiB",
    ]);
    for (name, length) in [("128 MiB", GIB / 8), ("2 GiB", 2 * GIB)] {
        peak_memory()?;
        runtime.block_on(fetch(&url, length, 100, true))?;
        let (requests, twice) = (REQUESTS.swap(0, SeqCst), SERVED.swap(0, SeqCst) - length);
        println!("| {name} | {requests} | {twice} | {:.1} |", peak_memory()?);
    }

    // The rows take turns, and each keeps its median.
    let mut times = [Vec::new(), Vec::new()];
    for run in 0..42 {
        times[run % 2].push(runtime.block_on(fetch(&url, GIB, 0, run % 2 == 0))?);
    }
    table_header(&["1 GiB with no cut", "GiB per second"]);
    for (name, mut times) in ["`download`", "plain reqwest"].into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} |", 1.0 / times[times.len() / 2]);
    }
    Ok(())
}
