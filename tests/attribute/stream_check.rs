//! What is no stream, and the two ways to accept one. `ui/stream/stream_*` has the rejections.

use crate::common::*;
use axum::extract::State;
use bytes::Buf as _;
use std::{
    collections::VecDeque,
    error::Error,
    ffi::OsString,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Write},
    marker::PhantomData,
    net::{TcpListener, TcpStream},
    ops::Range,
    sync::{Arc, Mutex, mpsc},
};

#[sync_and_async]
async fn buffers_handles_and_similar_names_are_not_streams(_: &FakeClock) {
    type Bytes = Vec<u8>;
    trait Read {
        fn read(&mut self) -> usize;
    }
    impl Read for usize {
        fn read(&mut self) -> usize {
            *self
        }
    }
    const LENGTH: usize = 0;
    struct Fixed<const N: usize>([u8; N]);
    struct Source(Bytes);
    impl Source {
        #[retry]
        async fn count(
            &mut self,
            (slice, target): (&[u8], &mut [u8]),
            (mut owned, mut text, name, queue): (Bytes, String, OsString, VecDeque<u8>),
            (range, lines): (Range<usize>, &mut Vec<String>),
            (register, sized): (&mut impl Read, &mut Fixed<LENGTH>),
            (handle, cause): (Arc<Mutex<String>>, Option<Box<dyn Error>>),
        ) -> Result<(), usize> {
            owned.push(1);
            text.push('a');
            let lengths =
                [slice.len(), target.len(), owned.len(), text.len(), name.len(), queue.len()];
            drop((handle.lock(), cause.is_some()));
            Err(range.chain(lengths).sum::<usize>()
                + lines.len()
                + sized.0.len()
                + register.read()
                + self.0.len())
        }
    }
    let log = Arc::default();
    let (mut source, owned) = (Source(Bytes::new()), Default::default());
    let reply = source
        .count(
            (&[0], &mut [0]),
            owned,
            (1..3, &mut Vec::new()),
            (&mut 10, &mut Fixed([])),
            (log, None),
        )
        .await;
    assert_eq!(reply, Err(3 + 4 + 10));
}

#[sync_and_async]
async fn a_stream_that_is_out_of_reach_or_restarts_is_accepted(_: &FakeClock) {
    struct Journal<W>(u8, PhantomData<W>);
    #[derive(Clone)]
    struct Parser<I>(I);
    #[retry]
    async fn add(
        (borrowed, shared): (&Journal<File>, Arc<Journal<File>>),
        marker: PhantomData<File>,
        (mut named, mut unnamed): (Parser<Range<u8>>, Parser<impl Iterator<Item = u8> + Clone>),
    ) -> Result<(), u8> {
        let own = Journal(1, marker);
        Err(borrowed.0 + shared.0 + own.0 + named.0.next().unwrap() + unnamed.0.next().unwrap())
    }
    let journals = (&Journal(1, PhantomData), Arc::new(Journal(1, PhantomData)));
    assert_eq!(add(journals, PhantomData, (Parser(10..99), Parser(20..))).await, Err(33));
}

#[test]
fn a_stream_may_retry_its_own_reads() {
    struct Port(Calls);
    impl Read for Port {
        #[retry(base_delay_ms = 0)]
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let run = self.0.fail(1).map_err(|_| io::ErrorKind::TimedOut)?;
            io::repeat(run as u8).read(buffer)
        }
    }
    let mut byte = [0];
    Port(Calls::new()).read_exact(&mut byte).unwrap();
    assert_eq!(byte, [2]);
}

#[sync_and_async]
async fn keep_continues(_: &FakeClock) {
    #[retry(keep(source, sink, lines, file))]
    async fn copy(
        source: impl Read,
        sink: &mut impl Write,
        lines: BufReader<&[u8]>,
        mut file: File,
    ) -> io::Result<()> {
        io::copy(&mut source.take(1), sink)?;
        sink.write_all(lines.lines().next().unwrap()?.as_bytes())?;
        file.read_exact(&mut [0])?;
        sink.write_all(
            &Read::bytes(BufReader::with_capacity(1, file)).next().unwrap()?.to_le_bytes(),
        )?;
        Err(io::Error::other("again"))
    }
    let (mut sink, lines) = (Vec::new(), BufReader::new(&b"1\n2\n3\n4\n"[..]));
    copy(&b"abcd"[..], &mut sink, lines, File::open("Cargo.toml").unwrap()).await.unwrap_err();
    // The file starts with `[workspace]`.
    assert_eq!(String::from_utf8(sink).unwrap(), "a1wb2rc3sd4a");
}

#[sync_and_async]
async fn clone_restarts(_: &FakeClock) {
    #[retry(clone(source, sink))]
    async fn copy(
        mut source: impl Read + Clone,
        sink: &mut Vec<u8>,
        calls: &Calls,
    ) -> Result<u32, u32> {
        io::copy(&mut source, sink).unwrap();
        calls.fail(2)
    }
    let mut sink = b"> ".to_vec();
    assert_eq!(copy(Cursor::new("hello"), &mut sink, &Calls::new()).await, Ok(3));
    assert_eq!(sink, b"> hello");
}

/// The fix that each error offers, for the streams that lie inside another type.
#[sync_and_async]
async fn keep_accepts_wrapped_streams_and_channels(_: &FakeClock) {
    #[retry(max_retries = 1, keep(rows, lines, buffer, locked, jobs, table, sink))]
    async fn relay(
        rows: &mut csv::Reader<&[u8]>,
        lines: &mut io::Lines<BufReader<&[u8]>>,
        buffer: &mut impl bytes::Buf,
        locked: &Mutex<Cursor<&str>>,
        jobs: &mut mpsc::Receiver<u8>,
        (table, sink): (&mut csv::Writer<Vec<u8>>, &mut impl bytes::BufMut),
    ) -> Option<()> {
        let mut byte = [0];
        locked.lock().unwrap().read_exact(&mut byte).unwrap();
        table.write_record([&rows.records().next()?.unwrap()[0], &lines.next()?.unwrap()]).unwrap();
        sink.put_slice(&[buffer.get_u8(), byte[0], jobs.recv().unwrap()]);
        None
    }
    let (sender, mut jobs) = mpsc::channel();
    b"ij".iter().for_each(|job| sender.send(*job).unwrap());
    let (mut table, mut sink) = (csv::Writer::from_writer(Vec::new()), Vec::new());
    let (rows, lines) = (&b"head\na\nb"[..], BufReader::new(&b"c\nd"[..]));
    let (rows, locked) = (&mut csv::Reader::from_reader(rows), Mutex::new(Cursor::new("gh")));
    relay(rows, &mut lines.lines(), &mut &b"ef"[..], &locked, &mut jobs, (&mut table, &mut sink))
        .await;
    assert_eq!((table.into_inner().unwrap(), sink), (b"a,c\nb,d\n".into(), b"egifhj".into()));
}

#[sync_and_async]
async fn data_and_unreachable_streams_in_fields_are_accepted(_: &FakeClock) {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Header(u8, u32);
    union Word {
        number: u32,
    }
    enum Payload {
        Text(String),
        Bytes { content: Vec<u8> },
    }
    struct Session<'a> {
        payloads: Vec<Payload>,
        buffer: Vec<u8>,
        text: String,
        slice: &'a [u8],
        header: Header,
        word: Word,
        reader: BufReader<&'a [u8]>,
    }
    impl Session<'_> {
        #[retry(max_retries = 1)]
        #[allow(unsafe_code, reason = "a union's field needs it")]
        async fn append(&mut self) -> Result<(), usize> {
            for payload in self.payloads.iter_mut() {
                match payload {
                    Payload::Text(text) if text.is_empty() => self.text.push('a'),
                    Payload::Text(_) => {}
                    Payload::Bytes { content } => self.buffer.extend(&*content),
                }
            }
            let Self { text, slice, .. } = self;
            let numbers = self.header.1 + u32::from(self.header.0) + unsafe { self.word.number };
            Err(text.len() + slice.len() + self.buffer.len() + numbers as usize)
        }

        #[retry]
        async fn get_capacity(&self) -> Option<usize> {
            Some(self.reader.capacity())
        }
    }
    let mut session = Session {
        payloads: vec![Payload::Text(String::new()), Payload::Bytes { content: vec![0] }],
        buffer: Vec::new(),
        text: String::new(),
        slice: &[0],
        header: Header(10, 20),
        word: Word { number: 100 },
        reader: BufReader::with_capacity(7, &[]),
    };
    assert_eq!((session.append().await, session.get_capacity().await), (Err(135), Some(7)));
}

/// The fixes for the streams that lie in a field, a variant or an extractor.
#[sync_and_async]
async fn keep_accepts_streams_behind_fields_and_patterns(_: &FakeClock) {
    struct Source(Cursor<&'static str>);
    impl Source {
        #[retry(max_retries = 1, keep(self, queue, bytes, socket), clone(restored))]
        async fn read(
            &mut self,
            State(queue): State<Arc<Mutex<mpsc::Receiver<u8>>>>,
            (bytes, restored): (&mut bytes::Bytes, &mut bytes::Bytes),
            socket: Arc<TcpStream>,
        ) -> Result<(), [u8; 5]> {
            let (mut own, mut received) = ([0], [0]);
            self.0.read_exact(&mut own).unwrap();
            (&*socket).read_exact(&mut received).unwrap();
            let job = queue.lock().unwrap().recv().unwrap();
            Err([own[0], job, bytes.get_u8(), restored.get_u8(), received[0]])
        }
    }
    let (sender, receiver) = mpsc::channel();
    b"cd".iter().for_each(|job| sender.send(*job).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = Arc::new(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
    listener.accept().unwrap().0.write_all(b"ij").unwrap();
    let (queue, buffers) = (State(Arc::new(receiver.into())), (&mut "ef".into(), &mut "gh".into()));
    assert_eq!(Source(Cursor::new("ab")).read(queue, buffers, socket).await, Err(*b"bdfgj"));
}
