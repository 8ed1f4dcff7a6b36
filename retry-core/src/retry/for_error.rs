//! One configuration for another error type.

use super::config::{
    Classifier, Config, Describer, ErrorFactory, OnError, OnGiveUp, OnRetry, Operator,
};
use super::{Repr, Retry};
use crate::ErrorClass;
use std::{sync::Arc, vec, vec::Vec};

impl<E> Retry<E> {
    /// The same rules, hooks, breaker, budget and throttle for an application's own error type. `view`
    /// finds the `E` in such an error.
    ///
    /// ```
    /// # use retry_core::{Policy, Retry};
    /// # use std::{fs, io};
    /// let files = Retry::<io::Error>::new(Policy::new())
    ///     .when(|error| error.kind() == io::ErrorKind::Interrupted);
    /// let retry: Retry<anyhow::Error> = files.for_error(anyhow::Error::downcast_ref);
    ///
    /// let port = retry.run(|| Ok(fs::read_to_string("port.txt")?.parse::<u16>()?));
    /// # assert!(port.is_err());
    /// ```
    ///
    /// An error that holds no `E` is not retried, and the hooks see it as no error. Its class is
    /// [`Local`](ErrorClass::Local), unless it is the error of `timeout_ms`.
    pub fn for_error<F: From<E>>(
        &self,
        view: impl Fn(&F) -> Option<&E> + Send + Sync + 'static,
    ) -> Retry<F>
    where
        E: 'static,
    {
        let (config, view) = (&self.to_config(), Arc::new(view));
        // A closure for the new configuration, with its own clones of `$old` and `$view`.
        macro_rules! adapt {
            ($old:ident, $view:ident, |$($input:ident),*| $body:expr) => {{
                let ($old, $view) = ($old.clone(), $view.clone());
                Arc::new(move |$($input),*| $body)
            }};
        }
        let filter: OnError<F, _> = adapt!(config, view, |error| view(error)
            .is_some_and(|error| config.is_retryable(error)));
        let classify: Classifier<F> = adapt!(config, view, |error, is_timeout| match view(error) {
            Some(error) => config.classify.as_ref()?(error, is_timeout),
            None => (!is_timeout).then_some(ErrorClass::Local),
        });
        let config = Config {
            policy: config.policy,
            is_plain: config.is_plain,
            reads_clock: config.reads_clock,
            reset_after: config.reset_after,
            name: config.name,
            filters: vec![(Operator::And, filter)],
            classify: Some(classify),
            breaker_when: (config.breaker_when.as_ref())
                .map(|old| -> OnError<F, _> { adapt!(old, view, |error| old(view(error)?)) }),
            retry_after: (config.retry_after.as_ref())
                .map(|old| -> OnError<F, _> { adapt!(old, view, |error| old(view(error)?)) }),
            delay: config.delay.as_ref().map(|old| -> OnRetry<F, _> {
                adapt!(old, view, |event| old(&event.map_error(&*view)))
            }),
            breaker: config.breaker.clone().map(convert_error),
            throttle: config.throttle.clone().map(convert_error),
            budget: config.budget.clone(),
            describers: Vec::from_iter(config.describers.iter().map(|old| -> Describer<F> {
                adapt!(old, view, |error, fields| view(error)
                    .into_iter()
                    .for_each(|error| old(error, fields)))
            })),
            on_retry: Vec::from_iter(config.on_retry.iter().map(|old| -> OnRetry<F, _> {
                adapt!(old, view, |event| old(&event.map_error(&*view)))
            })),
            on_give_up: Vec::from_iter(config.on_give_up.iter().map(|old| -> OnGiveUp<F> {
                adapt!(old, view, |event| old(&event.map_error(&*view)))
            })),
        };
        Retry { is_plain: config.is_plain, repr: Repr::Configured(Arc::new(config)) }
    }
}

fn convert_error<T, E: 'static, F: From<E>>(
    (owner, create_error): (T, ErrorFactory<E>),
) -> (T, ErrorFactory<F>) {
    (owner, Arc::new(move || create_error().into()))
}
