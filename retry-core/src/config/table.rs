//! A table of settings, whose errors name the key.

use super::value::{Kind, Value};
use core::{fmt, time::Duration};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};

/// Each key is given in snake_case and in kebab-case. Those after the `;` are durations.
macro_rules! define_schema {
    ($($key:literal $kebab:literal $kind:expr),*; $($time:literal $kebab_time:literal),*) => {
        const { $crate::config::table::Schema {
            keys: &[$(($key, $key, $kind),)* $(
                ($time, $time, Kind::Text($time)),
                (concat!($time, "_ms"), $time, Kind::Millis),
                (concat!($time, "_ns"), $time, Kind::Nanos),
            )*],
            spellings: &[$($key, $kebab,)* $(
                $time, concat!($time, "_ms"), concat!($time, "_ns"),
                $kebab_time, concat!($kebab_time, "-ms"), concat!($kebab_time, "-ns"),
            )*],
        } }
    };
}
pub(super) use define_schema;

/// A key, the setting that it gives, and the kind of its value.
type Key = (&'static str, &'static str, Kind);

#[derive(Clone, Copy)]
pub(super) struct Schema {
    pub(super) keys: &'static [Key],
    /// A flattened table is handed only the keys that it lists.
    pub(super) spellings: &'static [&'static str],
}

/// The keys that were given, with their values. No schema has more settings than this.
pub(super) struct Table([Option<(&'static Key, Value)>; 9]);

impl Schema {
    pub(super) fn read<'de, D: Deserializer<'de>>(
        self,
        name: &'static str,
        deserializer: D,
    ) -> Result<Table, D::Error> {
        match deserializer.is_human_readable() {
            true => deserializer.deserialize_struct(name, self.spellings, self),
            false => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for Schema {
    type Value = Table;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a table with the keys {}", KeyReader(self.keys))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Table, A::Error> {
        let (mut table, mut count) = (Table([None; 9]), 0);
        while let Some(key @ &(name, setting, kind)) = map.next_key_seed(KeyReader(self.keys))? {
            let value =
                map.next_value_seed(kind).map_err(|reason| create_key_error(name, reason))?;
            match (value, table.get_key(setting)) {
                (None, _) => {}
                (Some(_), Some(earlier)) => return Err(create_conflict_error(earlier, name)),
                (Some(value), None) => (table.0[count], count) = (Some((key, value)), count + 1),
            }
        }
        Ok(table)
    }
}

macro_rules! define_getters {
    ($($getter:ident: $variant:ident $ty:ty),*) => {$(
        pub(super) fn $getter(&self, setting: &str) -> Option<$ty> {
            if let (_, Value::$variant(value)) = self.find(setting)? { Some(value) } else { None }
        }
    )*};
}

impl Table {
    define_getters!(get_integer: Integer u64, get_float: Float f64, get_duration: Duration Duration, get_jitter: Jitter crate::Jitter);

    /// The key under which `setting` was given.
    pub(super) fn get_key(&self, setting: &str) -> Option<&'static str> {
        Some(self.find(setting)?.0.0)
    }

    pub(super) fn check_exclusive<E: Error>(&self, one: &str, other: &str) -> Result<(), E> {
        let keys = self.get_key(one).zip(self.get_key(other));
        keys.map_or(Ok(()), |(one, other)| Err(create_conflict_error(one, other)))
    }

    fn find(&self, setting: &str) -> Option<(&'static Key, Value)> {
        self.0.into_iter().flatten().find(|(key, _)| key.1 == setting)
    }
}

pub(super) fn create_key_error<E: Error>(key: &str, reason: impl fmt::Display) -> E {
    E::custom(format_args!("invalid `{key}`: {reason}"))
}

fn create_conflict_error<E: Error>(one: &str, other: &str) -> E {
    E::custom(format_args!("`{one}` and `{other}` conflict; give only one"))
}

/// Reads a key in any letter case, with `_` or `-`. It displays as the list of the valid keys.
struct KeyReader(&'static [Key]);

impl fmt::Display for KeyReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.0.iter().filter(|key| !matches!(key.2, Kind::Nanos));
        f.debug_list().entries(shown.map(|key| key.0)).finish()
    }
}

impl<'de> DeserializeSeed<'de> for KeyReader {
    type Value = &'static Key;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyReader {
    type Value = &'static Key;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one of {self}")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        let normalize = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
        let key = self.0.iter().find(|key| key.0.bytes().eq(name.trim().bytes().map(normalize)));
        key.ok_or_else(|| E::custom(format_args!("unknown key {name:?}, expected one of {self}")))
    }
}
