//! Writing a `Policy`.

use super::{JITTER_NAMES, JITTERS, value::Value};
use crate::{Jitter, Policy};
use core::time::Duration;
use serde::ser::{Serialize, SerializeMap, SerializeStruct, Serializer};

/// Writes the keys that `Deserialize` reads, so that the policy reads back equal. Needs the
/// `serde` feature.
///
/// In a format that people read, such as TOML or JSON, it writes only what differs from the
/// default. So a policy can be the lowest layer of a configuration, under any file.
impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let writes_defaults = !serializer.is_human_readable();
        let mut entries = self.entries(writes_defaults);
        if !writes_defaults {
            for (entry, default) in entries.iter_mut().zip(Self::new().entries(false)) {
                entry.take_if(|entry| Some(&*entry) == default.as_ref());
            }
        }
        let count = entries.iter().flatten().count();
        // Each value is read as an `Option`, which may be null.
        let mut entries = entries.iter().flatten().map(|(key, value)| (*key, Some(value)));
        if serializer.is_human_readable() {
            let mut table = serializer.serialize_struct("Policy", count)?;
            entries.try_for_each(|(key, value)| table.serialize_field(key, &value))?;
            table.end()
        } else {
            // A binary format may leave out the names of a struct's fields.
            let mut table = serializer.serialize_map(Some(count))?;
            entries.try_for_each(|(key, value)| table.serialize_entry(key, &value))?;
            table.end()
        }
    }
}

/// Writes the name that the attribute takes, such as `"full"`. Needs the `serde` feature.
impl Serialize for Jitter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let index = JITTERS.iter().position(|jitter| jitter == self).unwrap_or_default();
        serializer.serialize_str(JITTER_NAMES[index])
    }
}

type Entry = (&'static str, Value);

impl Policy {
    fn entries(&self, writes_defaults: bool) -> [Option<Entry>; 8] {
        let backoff = self.backoff;
        let [base, cap] = [backoff.base_ns, backoff.cap_ns].map(Duration::from_nanos);
        // `max_delay_ms` rejects a cap below a base that is written, which a setter allows.
        let has_own_base = backoff.base_ns != Self::new().backoff.base_ns;
        let cap = if cap < base && (has_own_base || writes_defaults) {
            ("max_delay_ns", Value::Duration(cap))
        } else {
            create_entry("max_delay_ms", "max_delay_ns", cap)
        };
        [
            Some(("max_retries", Value::Integer(self.max_retries.into()))),
            Some(create_entry("base_delay_ms", "base_delay_ns", base)),
            (!self.has_default_cap).then_some(cap),
            Some(("multiplier", Value::Float(backoff.multiplier))),
            Some(("jitter", Value::Jitter(backoff.jitter))),
            backoff.seed.map(|seed| ("seed", Value::Integer(seed))),
            self.max_elapsed.map(|limit| create_entry("max_elapsed_ms", "max_elapsed_ns", limit)),
            Some(create_entry("max_retry_after_ms", "max_retry_after_ns", self.max_retry_after)),
        ]
    }
}

fn create_entry(millis_key: &'static str, nanos_key: &'static str, time: Duration) -> Entry {
    match time.as_millis().try_into() {
        Ok(millis) if Duration::from_millis(millis) == time => (millis_key, Value::Integer(millis)),
        _ => (nanos_key, Value::Duration(time)),
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            // TOML's integers are signed.
            Self::Integer(integer)
                if serializer.is_human_readable() && *integer > i64::MAX as u64 =>
            {
                serializer.collect_str(integer)
            }
            Self::Integer(integer) => integer.serialize(serializer),
            Self::Duration(duration) => serializer.collect_str(&duration.as_nanos()),
            Self::Float(float) => float.serialize(serializer),
            Self::Jitter(jitter) => jitter.serialize(serializer),
        }
    }
}
