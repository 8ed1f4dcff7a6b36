//! A file server on raw sockets, which can do all that real ones get wrong.

use crate::common::listen;
use std::{
    io::Write,
    sync::{Arc, Mutex},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ranges {
    #[default]
    Honours,
    /// It sends the range even if `If-Range` does not match.
    IgnoresIfRange,
    Ignores,
    /// It sends at most 1000 bytes of a range.
    Caps,
    /// It starts a range 7 bytes early, and says so.
    StartsEarly,
    /// It says that it sends the range, and sends the whole file.
    SendsAll,
    /// It says that the file is a byte longer.
    MisreportsTotal,
    Answers416,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Validator {
    #[default]
    Strong,
    Weak,
    /// A weak `ETag`, and a `Last-Modified` before `Date`.
    WeakAndOldDate,
    UnquotedAndOldDate,
    OldDate,
    /// A 206 that answers `If-Range` leaves the date out.
    OldDateNotRepeated,
    /// `Last-Modified` is the same as `Date`.
    FreshDate,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Framing {
    #[default]
    Length,
    Chunked,
    Close,
}

#[derive(Clone, Debug, Default)]
pub struct Behavior {
    pub ranges: Ranges,
    pub validator: Validator,
    pub framing: Framing,
    /// The `Connection` header. The server closes after each response, whatever this says.
    pub connection: Option<&'static str>,
    /// It sends gzip unasked. Ranges count the compressed bytes.
    pub compresses: bool,
    /// A 206 has the `Content-Encoding` too.
    pub repeats_encoding: bool,
    /// From this request on, the file is another of the same length.
    pub changes_at: Option<usize>,
    /// After how many bytes of its body each response is cut. Later ones are whole.
    pub cuts: Vec<usize>,
    /// A cut is a silence, and not a close.
    pub stalls: bool,
}

pub struct Server {
    pub url: String,
    /// The head of each request, in lower case.
    pub requests: Arc<Mutex<Vec<String>>>,
}

pub fn file(length: usize, version: u64) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(version).fill(&mut bytes);
    bytes
}

pub fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

pub async fn serve(length: usize, behavior: Behavior) -> Server {
    let requests = Arc::<Mutex<Vec<String>>>::default();
    let (seen, files) =
        (requests.clone(), [0, 1].map(|version| behavior.encode(file(length, version))));
    let shared = Arc::new((behavior, files));
    let address = listen(move |connection| answer(connection, shared.clone(), seen.clone())).await;
    Server { url: format!("http://{address}"), requests }
}

async fn answer(
    mut connection: TcpStream,
    shared: Arc<(Behavior, [Vec<u8>; 2])>,
    seen: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    let ((behavior, files), mut request) = (&*shared, Vec::new());
    while !request.ends_with(b"\r\n\r\n") {
        request.push(connection.read_u8().await?.to_ascii_lowercase());
    }
    let request = String::from_utf8(request).unwrap();
    let number = {
        let mut seen = seen.lock().unwrap();
        seen.push(request.clone());
        seen.len() - 1
    };
    let version =
        usize::from(behavior.changes_at.is_some_and(|first_change| number >= first_change));
    let (head, body) = behavior.respond(&request, version, &files[version]);
    let cut = behavior.cuts.get(number).copied().filter(|cut| *cut <= body.len());
    let sent = &body[..cut.unwrap_or(body.len())];
    let (before, after) = match behavior.framing {
        Framing::Length => (format!("content-length: {}\r\n\r\n", body.len()), ""),
        Framing::Chunked if sent.is_empty() && cut.is_some() => {
            ("transfer-encoding: chunked\r\n\r\n".into(), "")
        }
        Framing::Chunked => {
            (format!("transfer-encoding: chunked\r\n\r\n{:x}\r\n", sent.len()), "\r\n0\r\n\r\n")
        }
        Framing::Close => ("\r\n".into(), ""),
    };
    let after = if cut.is_some() { "" } else { after };
    connection
        .write_all(&[head.as_bytes(), before.as_bytes(), sent, after.as_bytes()].concat())
        .await?;
    if !(cut.is_some() && behavior.stalls) {
        connection.shutdown().await?;
    }
    connection.read_to_end(&mut Vec::new()).await.map(drop)
}

impl Behavior {
    fn encode(&self, file: Vec<u8>) -> Vec<u8> {
        if !self.compresses {
            return file;
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&file).unwrap();
        encoder.finish().unwrap()
    }

    /// The head, less its framing, and the body.
    fn respond<'a>(&self, request: &str, version: usize, file: &'a [u8]) -> (String, &'a [u8]) {
        const DATE: &str = "Tue, 14 Nov 2023 22:13:20 GMT";
        let old_date = format!("Tue, 14 Nov 2023 22:13:1{} GMT", 8 + version);
        let (tag, date) = match self.validator {
            Validator::Strong => (Some(format!("\"{version}\"")), None),
            Validator::Weak => (Some("W/\"same\"".into()), None),
            Validator::WeakAndOldDate => (Some("W/\"same\"".into()), Some(old_date)),
            Validator::UnquotedAndOldDate => (Some(format!("0x8D{version}")), Some(old_date)),
            Validator::OldDate | Validator::OldDateNotRepeated => (None, Some(old_date)),
            Validator::FreshDate => (None, Some(DATE.into())),
            Validator::None => (None, None),
        };
        // Where there is a tag, only a strong one satisfies `If-Range`.
        let strong = if tag.is_some() {
            tag.clone().filter(|tag| tag.starts_with('"'))
        } else {
            date.clone()
        };
        let is_current = header(request, "if-range")
            .is_none_or(|value| strong.is_some_and(|strong| value.eq_ignore_ascii_case(&strong)));
        let is_honoured =
            self.ranges != Ranges::Ignores && (is_current || self.ranges == Ranges::IgnoresIfRange);
        let head = |status, more: &str| {
            let omits_date = status == 206
                && header(request, "if-range").is_some()
                && self.validator == Validator::OldDateNotRepeated;
            let is_encoded =
                self.compresses && (status == 200 || (status == 206 && self.repeats_encoding));
            let headers = [
                ("connection", self.connection),
                ("content-encoding", is_encoded.then_some("gzip")),
                ("etag", tag.as_deref()),
                ("last-modified", date.as_deref().filter(|_| !omits_date)),
            ];
            let lines = headers
                .iter()
                .filter_map(|(name, value)| Some(format!("{name}: {}\r\n", (*value)?)));
            format!("HTTP/1.1 {status} -\r\ndate: {DATE}\r\n{}{more}", String::from_iter(lines))
        };
        let total = file.len();
        let requested = header(request, "range")
            .and_then(|value| value.strip_prefix("bytes=")?.split_once('-'));
        let (first, end) = match requested
            .filter(|_| is_honoured)
            .map(|range| (range.0.parse(), range.1.parse::<usize>()))
        {
            None => return (head(200, ""), file),
            Some((Ok(first), last)) => (first, last.map_or(total, |last| total.min(last + 1))),
            Some((Err(_), count)) => (total.saturating_sub(count.unwrap()), total),
        };
        let (first, end, total) = match self.ranges {
            _ if first >= total || self.ranges == Ranges::Answers416 => {
                return (head(416, &format!("content-range: bytes */{total}\r\n")), b"no");
            }
            Ranges::Caps => (first, end.min(first + 1000), total),
            Ranges::StartsEarly => (first.saturating_sub(7), end, total),
            Ranges::MisreportsTotal => (first, end, total + 1),
            _ => (first, end, total),
        };
        let body = if self.ranges == Ranges::SendsAll && self.framing == Framing::Length {
            file
        } else {
            &file[first..end]
        };
        (head(206, &format!("content-range: bytes {first}-{}/{total}\r\n", end - 1)), body)
    }
}
