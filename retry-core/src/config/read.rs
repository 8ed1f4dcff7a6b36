//! The keys of each type, and the checks that span several of them.

use super::{
    table::{create_key_error, define_schema},
    value::{Kind, Value},
};
use crate::{Jitter, Policy};
use serde::de::{Deserialize, Deserializer, Error, Visitor};

const COUNT: Kind = Kind::Integer(0, u32::MAX as u64);
const POSITIVE_COUNT: Kind = Kind::Integer(1, u32::MAX as u64);

/// Reads the attribute's `max_retries` or `max_attempts`, `base_delay`, `max_delay`, `multiplier`,
/// `jitter`, `seed`, `max_elapsed` and `max_retry_after`. Needs the `serde` feature.
///
/// A duration is text, as in `base_delay = "1m 30s"`, or a number, as in `base_delay_ms = 250`. A missing
/// or null key keeps its default. An unknown key or a value out of range is an error that names the key.
impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let schema = define_schema! {
            "max_retries" "max-retries" COUNT,
            "max_attempts" "max-attempts" POSITIVE_COUNT,
            "multiplier" "multiplier" Kind::Float(|factor| factor >= 1.0, "of at least 1"),
            "jitter" "jitter" Kind::Jitter,
            "seed" "seed" Kind::Integer(0, u64::MAX);
            "base_delay" "base-delay", "max_delay" "max-delay", "max_elapsed" "max-elapsed", "max_retry_after" "max-retry-after"
        };
        let table = schema.read("Policy", deserializer)?;
        table.check_exclusive("max_retries", "max_attempts")?;
        let mut policy = Self::new();
        macro_rules! apply {
            ($($setter:ident: $getter:ident $(as $ty:ty)?),*) => {$(
                policy = table.$getter(stringify!($setter)).map_or(policy, |value| policy.$setter(value $(as $ty)?));
            )*};
        }
        apply!(max_retries: get_integer as u32, max_attempts: get_integer as u32, seed: get_integer);
        apply!(multiplier: get_float, jitter: get_jitter);
        apply!(base_delay: get_duration, max_delay: get_duration, max_retry_after: get_duration);
        #[cfg(feature = "std")]
        apply!(max_elapsed: get_duration);
        if let Some(key) = table.get_key("max_elapsed").filter(|_| !cfg!(feature = "std")) {
            return Err(create_key_error(key, "it needs the `std` feature of retry-core"));
        }
        // A setter allows a cap below the base, and `Serialize` writes that with an `_ns` key.
        let get_key = |setting| table.get_key(setting).filter(|key| !key.ends_with("_ns"));
        match (get_key("base_delay"), get_key("max_delay")) {
            (Some(base), Some(cap)) if policy.backoff.cap_ns < policy.backoff.base_ns => {
                Err(Error::custom(format_args!("`{cap}` must be at least `{base}`")))
            }
            _ => Ok(policy),
        }
    }
}

/// Reads the names that the attribute takes, such as `"full"`, in any letter case. Needs the `serde` feature.
impl<'de> Deserialize<'de> for Jitter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Kind::Jitter.visit_some(deserializer)? {
            Some(Value::Jitter(jitter)) => Ok(jitter),
            _ => Err(Error::invalid_type(serde::de::Unexpected::Unit, &Kind::Jitter)),
        }
    }
}

/// Reads `capacity` and `refill`. Needs the `serde` feature.
#[cfg(target_has_atomic = "ptr")]
impl<'de> Deserialize<'de> for crate::RetryBudget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const REFILL: Kind =
            Kind::Float(|refill| refill == 0.0 || refill >= 0.001, "that is 0, or at least 0.001");
        let table = define_schema!("capacity" "capacity" COUNT, "refill" "refill" REFILL;)
            .read("RetryBudget", deserializer)?;
        let capacity = require(table.get_integer("capacity"), "capacity")?;
        Ok(Self::new(capacity as u32, require(table.get_float("refill"), "refill")?))
    }
}

/// Reads `cooldown`, and either `consecutive_failures`, or `failure_rate`, `min_attempts` and `window`.
/// Durations are written as in a [`Policy`]. Needs the `serde` feature.
#[cfg(feature = "std")]
impl<'de> Deserialize<'de> for crate::CircuitBreaker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let schema = define_schema! {
            "consecutive_failures" "consecutive-failures" POSITIVE_COUNT,
            "failure_rate" "failure-rate" Kind::Float(|rate| rate > 0.0 && rate <= 1.0, "above 0 and at most 1"),
            "min_attempts" "min-attempts" POSITIVE_COUNT;
            "window" "window", "cooldown" "cooldown"
        };
        let table = schema.read("CircuitBreaker", deserializer)?;
        let cooldown = require(table.get_duration("cooldown"), "cooldown")?;
        for other in ["failure_rate", "min_attempts", "window"] {
            table.check_exclusive("consecutive_failures", other)?;
        }
        if let Some(count) = table.get_integer("consecutive_failures") {
            return Ok(Self::new(count as u32, cooldown));
        }
        let rule_keys = "failure_rate` or `consecutive_failures";
        let rate = require(table.get_float("failure_rate"), rule_keys)?;
        let min_attempts = require(table.get_integer("min_attempts"), "min_attempts")?;
        match require(table.get_duration("window"), "window")? {
            window if window.is_zero() => Err(create_key_error("window", "it is zero")),
            window => Ok(Self::failure_rate(rate, min_attempts as u32, window, cooldown)),
        }
    }
}

/// Reads `per_second` or `per_minute`. With neither, it is adaptive. Needs the `serde` feature.
#[cfg(feature = "std")]
impl<'de> Deserialize<'de> for crate::Throttle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const RATE: Kind = Kind::Float(|rate| rate > 0.0, "above 0");
        let table = define_schema!("per_second" "per-second" RATE, "per_minute" "per-minute" RATE;)
            .read("Throttle", deserializer)?;
        table.check_exclusive("per_second", "per_minute")?;
        let per_minute =
            || table.get_float("per_minute").map_or_else(Self::adaptive, Self::per_minute);
        Ok(table.get_float("per_second").map_or_else(per_minute, Self::per_second))
    }
}

#[cfg(target_has_atomic = "ptr")]
fn require<T, E: Error>(value: Option<T>, key: &'static str) -> Result<T, E> {
    value.ok_or_else(|| E::missing_field(key))
}
