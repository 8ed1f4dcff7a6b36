//! One value, as files, environments and `#[serde(flatten)]` give it: `3`, `3.0` or `"3"`.

use super::{JITTER_NAMES, JITTERS};
#[cfg(feature = "std")]
use crate::time::parse::parse_duration;
use Value::*;
use core::{fmt, time};
use serde::de::{DeserializeSeed, Deserializer, Error, Unexpected, Visitor};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// With its minimum and its maximum.
    Integer(u64, u64),
    /// With its check, and what that requires.
    Float(fn(f64) -> bool, &'static str),
    Jitter,
    Millis,
    Nanos,
    /// A duration with units, for the key of this name.
    Text(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Integer(u64),
    Float(f64),
    Jitter(crate::Jitter),
    Duration(time::Duration),
}

/// Reads a value that may be null.
impl<'de> DeserializeSeed<'de> for Kind {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<Value>, D::Error> {
        deserializer.deserialize_option(self)
    }
}

impl<'de> Visitor<'de> for Kind {
    type Value = Option<Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(min, max) => write!(f, "an integer from {min} to {max}"),
            Self::Float(_, requirement) => write!(f, "a finite number {requirement}"),
            Self::Jitter => write!(f, "one of {JITTER_NAMES:?}"),
            Self::Millis | Self::Nanos => f.write_str("an integer from 0 to `Duration::MAX`"),
            Self::Text(key) => write!(f, "text such as \"1m 30s\"; for a number, use `{key}_ms`"),
        }
    }

    fn visit_none<E: Error>(self) -> Result<Option<Value>, E> {
        Ok(None)
    }

    fn visit_unit<E: Error>(self) -> Result<Option<Value>, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<Value>, D::Error> {
        // A binary format may not be self-describing, so it is given the type that was written.
        match self {
            _ if deserializer.is_human_readable() => deserializer.deserialize_any(self),
            Self::Integer(..) | Self::Millis => deserializer.deserialize_u64(self),
            Self::Float(..) => deserializer.deserialize_f64(self),
            Self::Jitter | Self::Nanos | Self::Text(_) => deserializer.deserialize_str(self),
        }
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Option<Value>, E> {
        self.visit_u128(number.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Option<Value>, E> {
        self.visit_i128(number.into())
    }

    fn visit_i128<E: Error>(self, number: i128) -> Result<Option<Value>, E> {
        if number < 0 { Err(self.reject(number)) } else { self.visit_u128(number.unsigned_abs()) }
    }

    fn visit_u128<E: Error>(self, number: u128) -> Result<Option<Value>, E> {
        const NANOS_PER_SEC: u128 = 1_000_000_000;
        let (secs, nanos) = (number / NANOS_PER_SEC, (number % NANOS_PER_SEC) as u32);
        let value = match (self, u64::try_from(number), u64::try_from(secs)) {
            (Self::Integer(min, max), Ok(n), _) if (min..=max).contains(&n) => Integer(n),
            (Self::Float(is_valid, _), ..) if is_valid(number as f64) => Float(number as f64),
            (Self::Millis, Ok(millis), _) => Duration(time::Duration::from_millis(millis)),
            (Self::Nanos, _, Ok(secs)) => Duration(time::Duration::new(secs, nanos)),
            _ => return Err(self.reject(number)),
        };
        Ok(Some(value))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Option<Value>, E> {
        match self {
            _ if number as u128 as f64 == number => self.visit_u128(number as u128),
            Self::Float(is_valid, _) if number.is_finite() && is_valid(number) => {
                Ok(Some(Float(number)))
            }
            _ => Err(self.reject(number)),
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Option<Value>, E> {
        let text = text.trim();
        let jitter_index = JITTER_NAMES.iter().position(|name| name.eq_ignore_ascii_case(text));
        match (self, text.parse(), text.parse(), jitter_index) {
            (_, Ok(integer), ..) => self.visit_u128(integer),
            (_, _, Ok(float), _) => self.visit_f64(float),
            (Self::Jitter, .., Some(index)) => Ok(Some(Jitter(JITTERS[index]))),
            #[cfg(feature = "std")]
            (Self::Text(_), ..) => Ok(Some(Duration(parse_duration(text).map_err(E::custom)?))),
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

impl Kind {
    fn reject<E: Error>(self, number: impl fmt::Display) -> E {
        E::custom(format_args!("it is {number}, expected {}", &self as &dyn serde::de::Expected))
    }
}
