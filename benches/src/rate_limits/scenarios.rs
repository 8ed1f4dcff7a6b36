//! The kinds of limit, each with its numbers drawn at random.

use super::server::{Limit, Settings};

pub const KINDS: [&str; 13] = [
    "large burst",
    "large burst, `Retry-After`",
    "small burst",
    "small burst, `Retry-After`",
    "window of a minute",
    "a few a minute",
    "thousands a second",
    "falls and rises",
    "several clients",
    "thousands of calls at once",
    "concurrency limit",
    "stray 429s",
    "seconds of only 429s",
];

#[derive(Clone, Debug)]
pub struct Scenario {
    pub settings: Settings,
    pub call_count: u32,
    /// Each makes one call after another.
    pub worker_count: u32,
    /// The workers are divided among this many clients, which share nothing but the server.
    pub client_count: u32,
    pub seed: u64,
}

pub fn draw_scenario(kind: &str, seed: u64) -> Scenario {
    let mut random = fastrand::Rng::with_seed(
        kind.bytes().fold(seed, |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte)),
    );
    // Log-uniform.
    let mut draw = |low: f64, high: f64| low * (high / low).powf(random.f64());
    let name = kind.trim_end_matches(", `Retry-After`");
    let (rate, latency, seconds) = match name {
        "a few a minute" => (draw(3.0, 10.0) / 60.0, draw(0.5, 3.0), draw(900.0, 1800.0)),
        "thousands a second" => (draw(1000.0, 4000.0), draw(0.01, 0.05), draw(60.0, 90.0)),
        "window of a minute" => (draw(5.0, 50.0), draw(0.05, 1.0), draw(360.0, 720.0)),
        // The last call has to start within the README's `max_elapsed`.
        "thousands of calls at once" => (draw(40.0, 100.0), draw(0.05, 1.0), draw(50.0, 80.0)),
        _ => (draw(10.0, 200.0), draw(0.05, 1.0), draw(100.0, 300.0)),
    };
    // The requests in flight at that rate.
    let concurrency = (rate * latency).max(8.0);
    let rate = if ["concurrency limit", "stray 429s"].contains(&name) {
        concurrency / latency
    } else {
        rate
    };
    let call_count = (rate * seconds) as u32;
    let steady = vec![(0.0, rate)];
    let limit = match name {
        "large burst" => Limit::Bucket { steps: steady, burst: rate * draw(1.0, 10.0) },
        "small burst" => Limit::Bucket { steps: steady, burst: draw(2.0, 6.0) },
        "a few a minute" => Limit::Bucket { steps: steady, burst: draw(2.0, 4.0) },
        "window of a minute" => {
            Limit::Window { count: (rate * 60.0) as u32, offset: draw(1.0, 30.0) }
        }
        "falls and rises" => {
            let steps =
                vec![(0.0, rate), (seconds * 0.3, rate / draw(2.0, 4.0)), (seconds * 0.6, rate)];
            Limit::Bucket { steps, burst: rate / 2.0 }
        }
        "concurrency limit" => Limit::Concurrency(concurrency as u32),
        "stray 429s" => Limit::Stray(draw(0.001, 0.005)),
        "seconds of only 429s" => {
            let start = seconds * draw(0.3, 0.6);
            Limit::Bucket {
                steps: vec![(0.0, rate), (start, 0.0), (start + draw(2.0, 8.0), rate)],
                burst: rate,
            }
        }
        _ => Limit::Bucket { steps: steady, burst: rate * draw(0.2, 1.0) },
    };
    let worker_count = match name {
        "a few a minute" => draw(2.0, 4.0) as u32,
        "thousands of calls at once" => call_count,
        "stray 429s" => concurrency as u32,
        _ => (concurrency * draw(2.0, 6.0)) as u32,
    };
    let client_count = if name == "several clients" { draw(2.0, 6.0) as u32 } else { 1 };
    let sends_retry_after = name != kind || (name.ends_with("a minute") && seed % 2 == 1);
    let settings =
        Settings { limit, sends_retry_after, latency, rejection_latency: draw(0.005, 0.03) };
    Scenario { settings, call_count, worker_count, client_count, seed }
}
