//! Which bytes a download still needs, and whether a response holds them. RFC 9110 has the rules, in
//! sections 8.8.2.2, 13.1.5, 14 and 15.3.7.

use super::validator::Validator;
use crate::http::{error_kind::ErrorKind, retry_after::get_header_text};
use bytes::Bytes;
use core::ops::Range;
use http::{HeaderMap, HeaderValue, StatusCode, Version, header::*};
use std::{format, string::String, vec::Vec};

/// The one range that a caller may ask for.
#[derive(Clone, Copy)]
pub(super) enum RequestedRange {
    From { first: u64, last: Option<u64> },
    Last(u64),
}

impl RequestedRange {
    pub(super) fn new(headers: &HeaderMap) -> Result<Self, ErrorKind> {
        let parse = || {
            let (unit, range) = get_header_text(headers, RANGE)?.split_once('=')?;
            match range.split_once('-').filter(|_| unit.trim().eq_ignore_ascii_case("bytes"))? {
                (first, count) if first.trim().is_empty() => Some(Self::Last(parse_number(count)?)),
                (first, "") => Some(Self::From { first: parse_number(first)?, last: None }),
                (first, last) => {
                    let (first, last) = (parse_number(first)?, parse_number(last)?);
                    (first <= last).then_some(Self::From { first, last: Some(last) })
                }
            }
        };
        match headers.get_all(RANGE).iter().count() {
            0 => Ok(Self::From { first: 0, last: None }),
            count => parse().filter(|_| count == 1).ok_or(ErrorKind::NotOneRange),
        }
    }
}

/// The head of a response, 200 or 206, as far as it matters here.
pub(super) struct Head<'a> {
    /// The URL after any redirects, without its query, which may hold a signature that changes.
    pub(super) location: &'a str,
    pub(super) status: StatusCode,
    pub(super) version: Version,
    pub(super) headers: &'a HeaderMap,
}

/// One response's share of the file. Positions count from the file's start.
struct Part {
    /// Of the next byte to arrive.
    at: u64,
    end: Option<u64>,
    /// The length of the whole file.
    total: Option<u64>,
    /// Only the close of its connection marks its end, which a cut looks just like.
    ends_by_closing: bool,
    has_new_bytes: bool,
}

pub(super) struct Transfer {
    location: String,
    validator: Option<Validator>,
    encoding: Option<HeaderValue>,
    total: Option<u64>,
    /// The position of the next byte to deliver, and the end of the requested range.
    next: u64,
    end: Option<u64>,
    /// The last bytes that were delivered. Every resume requests them again and compares them.
    overlap: Vec<u8>,
    /// Where a response ended that had neither a length nor chunks.
    unconfirmed_end: Option<u64>,
    part: Part,
}

const OVERLAP_LENGTH: usize = 32;

impl Transfer {
    pub(super) fn start(requested: RequestedRange, head: &Head) -> Result<Self, ErrorKind> {
        let part = Part::new(head)?;
        let (next, end) = match (requested, part.total) {
            _ if head.status == StatusCode::OK => (0, part.end),
            (RequestedRange::From { first, last }, total) => {
                (first, last.map(|last| last.saturating_add(1)).into_iter().chain(total).min())
            }
            (RequestedRange::Last(count), Some(total)) => {
                (total.saturating_sub(count), Some(total))
            }
            (RequestedRange::Last(_), None) => (part.at, part.end),
        };
        let transfer = Self {
            location: head.location.into(),
            validator: Validator::find(head.headers),
            encoding: head.headers.get(CONTENT_ENCODING).cloned(),
            overlap: Vec::new(),
            unconfirmed_end: None,
            total: part.total,
            next,
            end,
            part,
        };
        if transfer.part.at == next { Ok(transfer) } else { Err(ErrorKind::WrongRange) }
    }

    /// Makes the first head describe the whole requested range, if the server sent another part of it.
    pub(super) fn describe(&self, headers: &mut HeaderMap) {
        if let Some(end) = self.end.filter(|end| Some(*end) != self.part.end) {
            let total = self.total.map_or("*".into(), |total| format!("{total}"));
            headers.insert(
                CONTENT_RANGE,
                create_header_value(&format!("bytes {}-{}/{total}", self.next, end - 1)),
            );
            headers.insert(CONTENT_LENGTH, (end - self.next).into());
        }
    }

    #[inline]
    pub(super) fn get_remaining_length(&self) -> Option<u64> {
        self.end.map(|end| end - self.next)
    }

    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.end == Some(self.next) && self.part.at >= self.next
    }

    pub(super) fn can_resume(&self) -> bool {
        self.validator.is_some()
    }

    /// Sets the headers that request the rest.
    pub(super) fn set_resume_headers(&self, headers: &mut HeaderMap) {
        let last = self.end.filter(|_| self.end != self.total).map(|end| format!("{}", end - 1));
        headers.insert(
            RANGE,
            create_header_value(&format!(
                "bytes={}-{}",
                self.get_overlap_range().start,
                last.unwrap_or_default()
            )),
        );
        // The caller's own `If-Range` was for the first response.
        headers.remove(IF_RANGE);
        headers.extend(
            self.validator
                .as_ref()
                .and_then(Validator::get_if_range)
                .map(|value| (IF_RANGE, value)),
        );
    }

    /// Whether nothing has arrived since a response ended without a known length.
    pub(super) fn may_be_complete(&self) -> bool {
        self.unconfirmed_end == Some(self.next)
    }

    /// Whether `head` has the URL of the first response, and its validator if it had one.
    pub(super) fn is_same_file(&self, head: &Head) -> bool {
        let is_partial = head.status == StatusCode::PARTIAL_CONTENT;
        let matches = |validator: &Validator| validator.matches(head.headers, is_partial);
        head.location == self.location && self.validator.as_ref().is_none_or(matches)
    }

    /// Continues with the response to such a request, if it is of the same file.
    pub(super) fn join(&mut self, head: &Head) -> Result<(), ErrorKind> {
        // A 206 need not repeat the encoding.
        let encoding = head.headers.get(CONTENT_ENCODING);
        let has_same_encoding =
            encoding == self.encoding.as_ref() || (encoding.is_none() && head.status != 200);
        if !self.is_same_file(head) || !has_same_encoding {
            return Err(ErrorKind::Changed);
        }
        let part = Part::new(head)?;
        if part.total.is_some_and(|total| self.total.unwrap_or(total) != total || total < self.next)
        {
            return Err(ErrorKind::Changed);
        }
        if head.status != 200 && part.at != self.get_overlap_range().start {
            return Err(ErrorKind::WrongRange);
        }
        self.total = self.total.or(part.total);
        (self.end, self.part) = (self.end.into_iter().chain(self.total).min(), part);
        Ok(())
    }

    /// Trims `chunk` to the bytes that are new and within the requested range.
    #[inline]
    pub(super) fn take(&mut self, chunk: &mut Bytes) -> Result<(), ErrorKind> {
        let (from, to) = (self.part.at, self.part.at + chunk.len() as u64);
        self.part.at = to;
        if from != self.next || self.end.is_some_and(|end| to > end) {
            self.trim(chunk, from..to)?;
        }
        self.overlap.extend_from_slice(&chunk[chunk.len().saturating_sub(OVERLAP_LENGTH)..]);
        self.overlap.drain(..self.overlap.len().saturating_sub(OVERLAP_LENGTH));
        self.next += chunk.len() as u64;
        self.part.has_new_bytes |= !chunk.is_empty();
        Ok(())
    }

    fn trim(&mut self, chunk: &mut Bytes, chunk_range: Range<u64>) -> Result<(), ErrorKind> {
        if self.part.end.is_some_and(|end| chunk_range.end > end) {
            return Err(ErrorKind::WrongRange);
        }
        let index = |position: u64| {
            (position.clamp(chunk_range.start, chunk_range.end) - chunk_range.start) as usize
        };
        let checked = self.get_overlap_range();
        let again = &chunk[index(checked.start)..index(checked.end)];
        let offset = chunk_range.start.clamp(checked.start, checked.end) - checked.start;
        if !self.overlap[offset as usize..].starts_with(again) {
            return Err(ErrorKind::Changed);
        }
        *chunk = chunk.slice(index(self.next)..index(self.end.unwrap_or(u64::MAX)));
        Ok(())
    }

    /// Takes the orderly end of a response. It is `Ok` only if the file is whole.
    pub(super) fn finish_part(&mut self) -> Result<(), ErrorKind> {
        let Part { at, end, ends_by_closing, has_new_bytes, .. } = self.part;
        match end {
            _ if at < self.next || end.is_some_and(|end| at < end) => {
                Err(ErrorKind::ConnectionClosed)
            }
            // A server may send less than it was asked for.
            Some(_) if has_new_bytes => Err(ErrorKind::Incomplete),
            Some(_) if self.end.is_none() => Ok(()),
            Some(_) => Err(ErrorKind::WrongRange),
            _ if self.end.is_some() => Err(ErrorKind::ConnectionClosed),
            _ if !ends_by_closing => Ok(()),
            _ if self.next == 0 => Err(ErrorKind::ConnectionClosed),
            _ => {
                self.unconfirmed_end = Some(self.next);
                // The `Content-Range` of the rest will tell.
                Err(if has_new_bytes && self.can_resume() {
                    ErrorKind::Incomplete
                } else {
                    ErrorKind::UnknownLength
                })
            }
        }
    }

    /// Where the overlap lies.
    fn get_overlap_range(&self) -> Range<u64> {
        self.next - self.overlap.len() as u64..self.next
    }
}

impl Part {
    fn new(&Head { status, version, headers, .. }: &Head) -> Result<Self, ErrorKind> {
        let length = get_header_text(headers, CONTENT_LENGTH).and_then(parse_number);
        let range = || {
            let (unit, rest) = get_header_text(headers, CONTENT_RANGE)?.split_once(' ')?;
            let (range, total) =
                rest.split_once('/').filter(|_| unit.eq_ignore_ascii_case("bytes"))?;
            let (first, last) = range.split_once('-')?;
            let (at, end) = (parse_number(first)?, parse_number(last)?.checked_add(1)?);
            let total = if total == "*" { None } else { Some(parse_number(total)?) };
            let is_valid = at < end && total.is_none_or(|total| end <= total);
            (is_valid && length.is_none_or(|length| length == end - at)).then_some((
                at,
                Some(end),
                total,
            ))
        };
        let (at, end, total) = match status {
            StatusCode::OK => (0, length, length),
            _ => range().ok_or(ErrorKind::WrongRange)?,
        };
        // RFC 9112, 6.3: only a final coding of `chunked` marks the end, whatever `Connection` says.
        let codings = headers.get_all(TRANSFER_ENCODING).iter().next_back();
        let last_coding = codings.and_then(|codings| codings.to_str().ok()?.rsplit(',').next());
        let is_chunked =
            last_coding.is_some_and(|coding| coding.trim().eq_ignore_ascii_case("chunked"));
        let ends_by_closing = version <= Version::HTTP_11 && !is_chunked;
        Ok(Self { at, end, total, ends_by_closing, has_new_bytes: false })
    }
}

fn parse_number(text: &str) -> Option<u64> {
    text.trim().parse().ok()
}

fn create_header_value(range: &str) -> HeaderValue {
    HeaderValue::from_str(range).expect("a range is ASCII")
}
