//! A simulated service with a limit, on tokio's paused time.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};
use tokio::time::{Instant, sleep};

#[derive(Clone, Debug)]
pub enum Limit {
    /// Each step is the second at which it starts, and its rate. The bucket holds `burst` tokens.
    Bucket {
        steps: Vec<(f64, f64)>,
        burst: f64,
    },
    /// This many requests in each minute. The first minute is `offset` seconds old at the start.
    Window {
        count: u32,
        offset: f64,
    },
    Concurrency(u32),
    /// No limit, but this share of the requests is rejected at random.
    Stray(f64),
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub limit: Limit,
    pub sends_retry_after: bool,
    /// In seconds. Each response takes between half and one and a half times this.
    pub latency: f64,
    pub rejection_latency: f64,
}

/// A 429, with the seconds of its `Retry-After`.
pub struct Rejection(pub Option<u64>);

pub struct Server {
    settings: Settings,
    start: Instant,
    state: Mutex<State>,
}

pub struct State {
    tokens: f64,
    updated: f64,
    in_flight_count: u32,
    random: fastrand::Rng,
    /// The second of each request, and whether it was accepted.
    pub requests: Vec<(f64, bool)>,
}

impl Server {
    pub fn new(settings: &Settings, seed: u64) -> Arc<Self> {
        let tokens = match settings.limit {
            Limit::Bucket { burst, .. } => burst,
            Limit::Window { count, .. } => count.into(),
            _ => 0.0,
        };
        let random = fastrand::Rng::with_seed(seed);
        let state =
            State { tokens, updated: 0.0, in_flight_count: 0, random, requests: Vec::new() };
        Arc::new(Self { settings: settings.clone(), start: Instant::now(), state: state.into() })
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no request panics")
    }

    pub fn get_elapsed(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    pub async fn handle(self: Arc<Self>) -> Result<(), Rejection> {
        let admission = self.try_accept();
        self.lock().requests.push((self.get_elapsed(), admission.is_ok()));
        match admission {
            Ok(()) => self.respond().await,
            Err(_) => sleep(Duration::from_secs_f64(self.settings.rejection_latency)).await,
        }
        let has_header = self.settings.sends_retry_after;
        admission.map_err(|seconds| Rejection(has_header.then_some(seconds.ceil() as u64)))
    }

    /// Follows a successful `try_accept`.
    pub async fn respond(&self) {
        let latency = self.settings.latency * (0.5 + self.lock().random.f64());
        sleep(Duration::from_secs_f64(latency)).await;
        self.lock().in_flight_count -= 1;
    }

    /// The error is the seconds until a request may be accepted.
    pub fn try_accept(&self) -> Result<(), f64> {
        let (now, mut state) = (self.get_elapsed(), self.lock());
        let updated = std::mem::replace(&mut state.updated, now);
        let delay = match &self.settings.limit {
            Limit::Bucket { steps, burst } => {
                let rate =
                    steps.iter().rfind(|(start, _)| *start <= now).map_or(0.0, |step| step.1);
                state.tokens = burst.min(state.tokens + (now - updated) * rate);
                match rate {
                    0.0 => Some(0.001),
                    _ => (state.tokens < 1.0).then(|| (1.0 - state.tokens) / rate),
                }
            }
            Limit::Window { count, offset } => {
                let get_minute = |second: f64| ((second + offset) / 60.0).floor();
                if get_minute(now) > get_minute(updated) {
                    state.tokens = (*count).into();
                }
                (state.tokens < 1.0).then(|| 60.0 - (now + offset) % 60.0)
            }
            Limit::Concurrency(count) => (state.in_flight_count >= *count).then_some(0.001),
            Limit::Stray(share) => (state.random.f64() < *share).then_some(0.0),
        };
        delay.map_or(Ok(()), Err)?;
        state.tokens -= 1.0;
        state.in_flight_count += 1;
        Ok(())
    }
}
