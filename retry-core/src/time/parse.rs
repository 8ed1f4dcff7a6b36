//! Durations with units, from configuration files and from response headers.

use core::time::Duration;
use std::string::{String, ToString};

/// humantime panics on a sum of exactly `u64::MAX` seconds and one more, which these limits rule out.
const MAX_LENGTH: usize = 100;
const MAX_DIGIT_COUNT: usize = 10;

/// Parses text such as `1m 30s`, in any letter case.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let count_digits = |number: &str| number.bytes().filter(u8::is_ascii_digit).count();
    if text.len() > MAX_LENGTH
        || text
            .split(|character: char| character.is_alphabetic() || character == '.')
            .any(|number| count_digits(number) > MAX_DIGIT_COUNT)
    {
        return Err("it exceeds 100 characters, or has a number of more than 10 digits".into());
    }
    if text.split(|character: char| !character.is_alphabetic()).any(|unit| unit == "M") {
        return Err("the unit `M` is ambiguous; write `m` for minutes, or `months`".into());
    }
    humantime::parse_duration(&text.to_lowercase().replace("milliseconds", "ms"))
        .map_err(|error| error.to_string())
}
