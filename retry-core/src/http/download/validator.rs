//! The headers that identify one version of a file. RFC 9110 has the rules, in sections 8.8 and 13.1.5.

use crate::http::retry_after::{get_header_text, parse_date};
use core::time::Duration;
use http::{
    HeaderMap, HeaderValue,
    header::{DATE, ETAG, LAST_MODIFIED},
};

pub(super) enum Validator {
    StrongTag(HeaderValue),
    Date(HeaderValue),
    /// `If-Range` may hold neither a weak tag, nor a date where there is any tag.
    WeakTagAndDate(HeaderValue, HeaderValue),
}

impl Validator {
    pub(super) fn find(headers: &HeaderMap) -> Option<Self> {
        let tag = headers.get(ETAG).cloned();
        if tag.as_ref().is_some_and(|tag| matches!(tag.as_bytes(), [b'"', .., b'"'])) {
            return tag.map(Self::StrongTag);
        }
        // Within the second of its `Last-Modified`, the file could change again and keep that date.
        let get_time = |name| get_header_text(headers, name).and_then(parse_date);
        let is_settled = get_time(LAST_MODIFIED)? + Duration::from_secs(1) <= get_time(DATE)?;
        let modified = headers.get(LAST_MODIFIED).filter(|_| is_settled)?.clone();
        Some(match tag {
            Some(tag) => Self::WeakTagAndDate(tag, modified),
            None => Self::Date(modified),
        })
    }

    pub(super) fn get_if_range(&self) -> Option<HeaderValue> {
        match self {
            Self::StrongTag(value) | Self::Date(value) => Some(value.clone()),
            Self::WeakTagAndDate(..) => None,
        }
    }

    /// `is_partial` says that the headers are those of a 206.
    pub(super) fn matches(&self, headers: &HeaderMap, is_partial: bool) -> bool {
        let (new_tag, new_date) = (headers.get(ETAG), headers.get(LAST_MODIFIED));
        match self {
            Self::StrongTag(tag) => new_tag == Some(tag),
            // The server has compared `If-Range`, and need not repeat the date.
            Self::Date(date) => new_date.map_or(is_partial, |new_date| new_date == date),
            Self::WeakTagAndDate(tag, date) => new_tag == Some(tag) && new_date == Some(date),
        }
    }
}
