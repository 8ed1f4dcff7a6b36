//! Which `Retry` a request gets, in the middleware and the layer.

use super::error::Error;
use crate::{CircuitState, Policy, Retry, retry::config::Config};
use core::fmt;
use http::Extensions;
use std::{
    collections::HashMap,
    format,
    string::String,
    sync::{Arc, Mutex, PoisonError},
    vec::Vec,
};

/// The public methods of a tuple struct around a `RetrySelector`.
macro_rules! define_per_host {
    () => {
        /// Gives each origin (scheme, host and port) a breaker, a budget and a throttle of its own, so that one
        /// dead host does not stop the calls to others.
        ///
        /// They have the settings of those in the `Retry`, `on_change` hooks included. `force_open` and
        /// `reset` on the breaker that the `Retry` was given reach every origin.
        #[must_use]
        pub fn per_host(self) -> Self {
            self.max_hosts(1024)
        }

        /// Like [`per_host`](Self::per_host), which remembers 1024 origins, but it remembers `count`
        /// (zero means one). Above that it forgets a random idle origin for each new one, and an
        /// origin with an open breaker only if all are open.
        #[must_use]
        pub fn max_hosts(self, count: usize) -> Self {
            Self(self.0.with_hosts(count))
        }
    };
}
pub(super) use define_per_host;

#[derive(Clone)]
pub(super) struct RetrySelector {
    config: Arc<Config<Error>>,
    hosts: Option<Arc<Mutex<Hosts>>>,
}

impl RetrySelector {
    pub(super) fn new(retry: Retry<Error>) -> Self {
        Self { config: retry.to_config(), hosts: None }
    }

    pub(super) fn with_hosts(self, capacity: usize) -> Self {
        let (entries, candidates, open, random) =
            (HashMap::new(), Vec::new(), Vec::new(), fastrand::Rng::with_seed(0));
        let hosts = Hosts {
            capacity: capacity.max(1),
            entries,
            candidates,
            open,
            request_count: 0,
            random,
        };
        Self { hosts: Some(Arc::new(hosts.into())), ..self }
    }

    pub(super) fn is_per_host(&self) -> bool {
        self.hosts.is_some()
    }

    #[inline]
    pub(super) fn select_config(
        &self,
        origin: impl FnOnce() -> String,
        extensions: &Extensions,
    ) -> Arc<Config<Error>> {
        let mut config = match &self.hosts {
            Some(hosts) => select_host_config(hosts, &origin(), &self.config),
            None => self.config.clone(),
        };
        if let Some(policy) = extensions.get::<Policy>() {
            let own = Arc::make_mut(&mut config);
            (own.policy, own.is_plain, own.reads_clock) = (*policy, false, true);
        }
        config
    }
}

fn select_host_config(
    hosts: &Mutex<Hosts>,
    origin: &str,
    template: &Arc<Config<Error>>,
) -> Arc<Config<Error>> {
    let Some(reset_count) =
        template.get_breaker().map_or(Some(0), |breaker| breaker.get_reset_count())
    else {
        // The template's breaker is forced open, so it rejects the request.
        return template.clone();
    };
    let mut hosts = hosts.lock().unwrap_or_else(PoisonError::into_inner);
    let host = hosts.get_or_insert(origin, template, reset_count);
    let (config, is_stale) = (host.config.clone(), host.reset_count < reset_count);
    host.reset_count = host.reset_count.max(reset_count);
    // The hooks of a reset may send a request.
    drop(hosts);
    if let Some(breaker) = config.get_breaker().filter(|_| is_stale) {
        breaker.reset();
    }
    config
}

pub(super) fn format_origin(scheme: &str, host: &str, port: Option<u16>) -> String {
    let port = port.unwrap_or(if scheme == "https" { 443 } else { 80 });
    format!("{scheme}://{host}:{port}").to_ascii_lowercase()
}

struct Hosts {
    capacity: usize,
    entries: HashMap<Arc<str>, Host>,
    /// Each origin is in one of these two. An eviction moves those that it finds open to the second.
    candidates: Vec<Arc<str>>,
    open: Vec<Arc<str>>,
    request_count: u64,
    random: fastrand::Rng,
}

struct Host {
    config: Arc<Config<Error>>,
    last_request: u64,
    /// That of the template's breaker, at the last request.
    reset_count: u32,
}

impl Hosts {
    fn get_or_insert(
        &mut self,
        origin: &str,
        template: &Config<Error>,
        reset_count: u32,
    ) -> &mut Host {
        if !self.entries.contains_key(origin) {
            if self.entries.len() >= self.capacity {
                self.evict_host();
            }
            let (origin, config) =
                (Arc::<str>::from(origin), Arc::new(template.clone_with_empty_state()));
            self.candidates.push(origin.clone());
            self.entries.insert(origin, Host { config, last_request: 0, reset_count });
        }
        self.request_count += 1;
        let host = self.entries.get_mut(origin).expect("it is inserted above");
        host.last_request = self.request_count;
        host
    }

    /// It takes amortized constant time. The choice is random, because evicting the least recently
    /// used origin would forget every origin of a rotation that exceeds the capacity.
    fn evict_host(&mut self) {
        const MAX_SKIPPED: u32 = 8;
        let mut take_random = |origins: &mut Vec<Arc<str>>| {
            (!origins.is_empty()).then(|| origins.swap_remove(self.random.usize(..origins.len())))
        };
        // Its cooldown may have passed.
        self.candidates.extend(take_random(&mut self.open));
        let mut skipped_count = 0;
        let evicted = loop {
            let Some(origin) = take_random(&mut self.candidates) else {
                break take_random(&mut self.open);
            };
            let Host { config, last_request, .. } = &self.entries[&origin];
            let is_recent = self.request_count - last_request < self.capacity as u64 / 4;
            if config.get_breaker().is_some_and(|breaker| breaker.state() == CircuitState::Open) {
                self.open.push(origin);
            } else if skipped_count < MAX_SKIPPED && (is_recent || Arc::strong_count(config) > 1) {
                skipped_count += 1;
                self.candidates.push(origin);
            } else {
                break Some(origin);
            }
        };
        evicted.and_then(|origin| self.entries.remove(&origin));
    }
}

impl fmt::Debug for RetrySelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RetrySelector")
            .field("retry", &self.config)
            .field("per_host", &self.is_per_host())
            .finish()
    }
}
