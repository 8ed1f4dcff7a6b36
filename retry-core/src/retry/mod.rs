//! A whole configuration as a value.

pub(crate) mod config;
mod for_error;
mod run;
pub(crate) mod shared;

use crate::{
    CircuitBreaker, CircuitOpen, ErrorClass, GiveUpEvent, OptionalDuration, Policy, RetryBudget,
    RetryEvent, Throttle, TimedOut,
};
use crate::{cold::cold, telemetry::ErrorFields};
use config::{Config, Operator};
use core::{fmt, time::Duration};
use shared::Shared;
use std::{string::ToString, sync::Arc};

/// One configuration for many calls that fail with `E`. Needs the `std` feature.
///
/// ```
/// use retry_core::{Policy, Retry, RetryBudget, retry};
/// use std::{fs, io};
///
/// struct Store {
///     retry: Retry<io::Error>,
/// }
///
/// impl Store {
///     #[retry(with = self.retry)]
///     fn read(&self, path: &str) -> io::Result<String> {
///         fs::read_to_string(path)
///     }
/// }
///
/// let retry = Retry::<io::Error>::new(Policy::new().max_retries(5))
///     .when(|error| error.kind() != io::ErrorKind::NotFound)
///     .budget(RetryBudget::new(10, 0.1))
///     .on_retry(|event| eprintln!("{}: {event}", event.name()));
///
/// assert!(Store { retry }.read("missing.txt").is_err());
/// ```
///
/// A method means what the argument of the same name does in [`macro@crate::retry`]. A second filter
/// must hold as well as the first, a second hook runs after the first, and any other part
/// replaces the one before. Name the error type, as in `Retry::<io::Error>::new`, so that the
/// closures know theirs. Clones are cheap, and share the breaker, the budget and the throttle.
///
/// It holds no timeout, because a sync function could not honour one. Put `timeout_ms` beside
/// `with`, and the filter decides whether a timeout is retried. That of `Retry::http` never retries
/// one, so there set the timeout on the HTTP client.
#[must_use]
pub struct Retry<E> {
    /// That of the `Config`. A call that succeeds at once reads nothing else of a plain `Retry`.
    pub(crate) is_plain: bool,
    repr: Repr<E>,
}

enum Repr<E> {
    /// `new` is `const`, so it cannot allocate.
    Bare(Policy),
    Configured(Arc<Config<E>>),
}

impl<E> Retry<E> {
    /// Retries every error, with the count and the delays of `policy`.
    pub const fn new(policy: Policy) -> Self {
        Self { is_plain: policy.max_elapsed.is_none(), repr: Repr::Bare(policy) }
    }

    /// Replaces the count and the delays, and keeps the rest.
    pub fn policy(self, policy: Policy) -> Self {
        self.update(|config| config.policy = policy)
    }

    /// Names the calls that have no function of their own, in events, `tracing` and `metrics`: those
    /// of `start`, `stream`, `run`, `http::download`, the middleware and the layers.
    pub fn name(self, name: &'static str) -> Self {
        self.update(|config| config.name = Some(name))
    }

    /// Of the errors that are retried so far, retries only those for which `is_retryable` holds.
    pub fn when(self, is_retryable: impl Fn(&E) -> bool + Send + Sync + 'static) -> Self {
        self.update(|config| config.filters.push((Operator::And, Arc::new(is_retryable))))
    }

    /// Also retries the errors for which `is_retryable` holds, whatever the filters so far say.
    /// It is the one way to retry more.
    pub fn or_when(self, is_retryable: impl Fn(&E) -> bool + Send + Sync + 'static) -> Self {
        self.update(|config| config.filters.push((Operator::Or, Arc::new(is_retryable))))
    }

    /// Says what each error means for the service, and so for the breaker, the budget and the throttle.
    ///
    /// ```
    /// # use retry_core::{ErrorClass, Policy, Retry};
    /// # enum Error { Throttled, Unavailable, NotFound }
    /// let retry = Retry::<Error>::new(Policy::new())
    ///     .when(|error| !matches!(error, Error::NotFound))
    ///     .classify(|error| match error {
    ///         Error::Throttled => ErrorClass::RateLimited,
    ///         Error::Unavailable => ErrorClass::Server,
    ///         Error::NotFound => ErrorClass::Client,
    ///     });
    /// ```
    pub fn classify(self, classify: impl Fn(&E) -> ErrorClass + Send + Sync + 'static) -> Self {
        self.update(|config| {
            config.classify = Some(Arc::new(move |error, _| Some(classify(error))))
        })
    }

    /// Waits at least as long as an error asks for.
    pub fn retry_after(
        self,
        retry_after: impl Fn(&E) -> Option<Duration> + Send + Sync + 'static,
    ) -> Self {
        self.update(|config| config.retry_after = Some(Arc::new(retry_after)))
    }

    /// Chooses each delay, in place of the planned one. `None` gives up.
    pub fn delay<D: OptionalDuration>(
        self,
        delay: impl Fn(&RetryEvent<'_, E>) -> D + Send + Sync + 'static,
    ) -> Self {
        self.update(|config| config.delay = Some(Arc::new(move |event| delay(event).into_option())))
    }

    /// An attempt that has run for `duration` before it fails resets the retry count and the backoff.
    /// The breaker does not record that failure, and its retry takes no budget token.
    ///
    /// For a [stream](Self::stream) it counts from when `open` succeeded, resets `max_elapsed` too, and
    /// is 5 s by default.
    pub fn reset_after(self, duration: Duration) -> Self {
        self.update(|config| config.reset_after = Some(duration))
    }

    /// Guards every call with a breaker. Pass an `Arc` or a `&'static` reference to keep a handle on it.
    pub fn breaker(self, breaker: impl Into<Shared<CircuitBreaker>>) -> Self
    where
        E: From<CircuitOpen>,
    {
        self.breaker_else(breaker, || CircuitOpen.into())
    }

    /// Like [`breaker`](Self::breaker), for an error type that cannot be `From<CircuitOpen>`. A
    /// call that is rejected returns what `rejection_error` returns.
    pub fn breaker_else(
        self,
        breaker: impl Into<Shared<CircuitBreaker>>,
        rejection_error: impl Fn() -> E + Send + Sync + 'static,
    ) -> Self {
        let inner = breaker.into().get_inner().clone();
        self.update(|config| config.breaker = Some((inner, Arc::new(rejection_error))))
    }

    /// Makes the errors for which `is_outage` holds failures to the breaker, and all others successes,
    /// whatever their class.
    pub fn breaker_when(self, is_outage: impl Fn(&E) -> bool + Send + Sync + 'static) -> Self {
        self.update(|config| {
            config.breaker_when = Some(Arc::new(move |error| Some(is_outage(error))))
        })
    }

    /// Pays for retries from a budget. Pass an `Arc` or a `&'static` reference to keep a handle on it.
    pub fn budget(self, budget: impl Into<Shared<RetryBudget>>) -> Self {
        self.update(|config| config.budget = Some(budget.into()))
    }

    /// Paces every attempt with a throttle. Pass an `Arc` or a `&'static` reference to keep a handle on
    /// it. A call whose `max_elapsed` passes while it waits returns `E::from(TimedOut)`.
    pub fn throttle(self, throttle: impl Into<Shared<Throttle>>) -> Self
    where
        E: From<TimedOut>,
    {
        self.throttle_else(throttle, || TimedOut.into())
    }

    /// Like [`throttle`](Self::throttle), for an error type that cannot be `From<TimedOut>`. A call
    /// whose `max_elapsed` passes while it waits returns what `timeout_error` returns.
    pub fn throttle_else(
        self,
        throttle: impl Into<Shared<Throttle>>,
        timeout_error: impl Fn() -> E + Send + Sync + 'static,
    ) -> Self {
        self.update(|config| config.throttle = Some((throttle.into(), Arc::new(timeout_error))))
    }

    /// Calls `hook` before each delay.
    pub fn on_retry(self, hook: impl Fn(&RetryEvent<'_, E>) + Send + Sync + 'static) -> Self {
        self.update(|config| config.on_retry.push(Arc::new(hook)))
    }

    /// Calls `hook` when a call ends without success.
    pub fn on_give_up(self, hook: impl Fn(&GiveUpEvent<'_, E>) + Send + Sync + 'static) -> Self {
        self.update(|config| config.on_give_up.push(Arc::new(hook)))
    }

    /// Adds the text of each error to the events of the `tracing` feature, with its line breaks escaped.
    /// They leave it out by default, because it may hold secrets.
    pub fn log_errors(self) -> Self
    where
        E: fmt::Display,
    {
        self.add_describer(|error, fields| fields.text = Some(error.to_string()))
    }

    pub(crate) fn add_describer(
        self,
        describe: impl Fn(&E, &mut ErrorFields) + Send + Sync + 'static,
    ) -> Self {
        self.update(|config| config.describers.push(Arc::new(describe)))
    }

    #[inline]
    pub(crate) fn get_policy(&self) -> &Policy {
        match &self.repr {
            Repr::Bare(policy) => policy,
            Repr::Configured(config) => &config.policy,
        }
    }

    #[inline]
    pub(crate) fn get_config(&self) -> Option<&Config<E>> {
        if let Repr::Configured(config) = &self.repr { Some(config) } else { None }
    }

    /// For an interface that owns its configuration. It allocates only if no setter has been called.
    #[inline]
    pub(crate) fn to_config(&self) -> Arc<Config<E>> {
        match &self.repr {
            Repr::Bare(policy) => cold(|| {
                Arc::new(Config {
                    policy: *policy,
                    is_plain: self.is_plain,
                    reads_clock: !self.is_plain,
                    ..Config::default()
                })
            }),
            Repr::Configured(config) => config.clone(),
        }
    }

    fn update(self, update: impl FnOnce(&mut Config<E>)) -> Self {
        let mut config = self.to_config();
        // So that `make_mut` need not clone.
        drop(self);
        let updated = Arc::make_mut(&mut config);
        update(updated);
        let has_hooks = updated.delay.is_some()
            || !updated.on_retry.is_empty()
            || !updated.on_give_up.is_empty();
        let is_guarded =
            updated.breaker.is_some() || updated.budget.is_some() || updated.throttle.is_some();
        updated.reads_clock =
            has_hooks || updated.reset_after.is_some() || updated.policy.max_elapsed.is_some();
        updated.is_plain = !is_guarded && !updated.reads_clock;
        Self { is_plain: updated.is_plain, repr: Repr::Configured(config) }
    }
}

/// A derived impl would require `E: Clone`.
impl<E> Clone for Retry<E> {
    fn clone(&self) -> Self {
        match &self.repr {
            Repr::Bare(policy) => Self::new(*policy),
            Repr::Configured(config) => Self { repr: Repr::Configured(config.clone()), ..*self },
        }
    }
}

impl<E> Default for Retry<E> {
    fn default() -> Self {
        Self::new(Policy::new())
    }
}

impl<E> fmt::Debug for Retry<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_config().fmt(f)
    }
}
