//! Arguments that cannot be cloned, and what an attempt gets in their place.

use crate::common::*;
use std::{
    cell::Cell,
    fmt::{Debug, Display},
    fs, io,
    net::{TcpListener, TcpStream, ToSocketAddrs},
    path::Path,
};

#[sync_and_async]
async fn a_reference_is_substituted_where_it_meets_the_bounds(clock: &FakeClock) {
    #[retry]
    async fn load(path: impl AsRef<Path>) -> io::Result<String> {
        fs::read_to_string(path)
    }
    #[retry]
    async fn connect<A>(address: A, calls: &Calls) -> io::Result<u32>
    where
        A: ToSocketAddrs + Debug,
    {
        TcpStream::connect(address)?;
        calls.fail(1).map_err(|_| io::Error::other("reset"))
    }
    #[retry]
    async fn describe<S: serde::Serialize>(
        format_error: impl Display,
        text: impl ToString + std::fmt::Debug,
        maybe: Option<impl ToString>,
        body: Option<S>,
        make: impl Fn(u8) -> u8,
    ) -> Result<(), String> {
        fn spell(text: impl ToString) -> String {
            text.to_string()
        }
        let body = body.map(|body| serde_json::json!(body)).unwrap_or_default();
        let (made, quoted) = ([1].map(make)[0], format!("{text:?}"));
        let spelt = [spell(format_error), spell(text), maybe.map(spell).unwrap()].join(" ");
        Err(format!("{spelt} {body} {made} {quoted}"))
    }
    assert!(load("Cargo.toml").await.unwrap().contains("[workspace]"));
    assert!(load("missing").await.is_err());
    assert_eq!(clock.sleeps().len(), 3);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(connect(listener.local_addr().unwrap(), &Calls::new()).await.unwrap(), 2);
    let described = describe(1, 'b', Some("c"), Some([4]), |n| n + 4).await;
    assert_eq!(described, Err("1 b c [4] 5 'b'".into()));
}

trait Key {
    fn key(&self) -> u32;
}

struct Unique(u32);

impl Key for Unique {
    fn key(&self) -> u32 {
        self.0
    }
}

impl From<u32> for Unique {
    fn from(key: u32) -> Self {
        Self(key)
    }
}

impl<K: Key> Key for &K {
    fn key(&self) -> u32 {
        K::key(self)
    }
}

impl AsRef<u8> for Unique {
    fn as_ref(&self) -> &u8 {
        &0
    }
}

fn find_row(key: impl Key) -> u32 {
    key.key()
}

#[sync_and_async]
async fn any_other_trait_is_served_by_keep_or_by_the_clone_that_it_implies(_: &FakeClock) {
    trait Payload: Clone {
        fn capacity(self) -> usize;
    }
    impl Payload for Vec<u8> {
        fn capacity(self) -> usize {
            Vec::capacity(&self)
        }
    }
    #[retry(keep(key))]
    async fn send(key: impl Key, payload: impl Payload, seen: &Log<(u32, usize)>) -> Option<()> {
        seen.push((find_row(key), Payload::capacity(payload)));
        None
    }
    let seen = Log::new();
    send(Unique(7), Vec::with_capacity(99), &seen).await;
    assert_eq!(seen.take(), [(7, 99), (7, 0), (7, 0), (7, 0)]);
}

#[sync_and_async]
async fn with_clone_the_body_sees_the_type_that_was_passed(_: &FakeClock) {
    trait Store {
        fn kind(&self) -> &'static str {
            "default"
        }
    }
    impl Store for u8 {
        fn kind(&self) -> &'static str {
            "override"
        }
    }
    impl<S: Store> Store for &S {}
    fn kind(store: impl Store) -> &'static str {
        store.kind()
    }
    #[retry]
    async fn show(
        store: impl Store + Clone,
        name: impl Into<String> + Debug + Clone,
    ) -> Result<(), String> {
        Err(format!("{} {name:?} ", kind(store)) + &name.into())
    }
    assert_eq!(show(0, 'c').await, Err("override 'c' c".into()));
}

#[sync_and_async]
async fn into_converts_once(_: &FakeClock) {
    struct Raw<'a>(&'a Calls);
    #[derive(Clone, Debug, PartialEq)]
    struct Options(u32);
    impl From<Raw<'_>> for Options {
        fn from(raw: Raw) -> Self {
            Self(raw.0.next())
        }
    }
    #[retry]
    async fn send<N: Into<String>>(
        name: N,
        options: Option<impl Into<Options>>,
        passed_on: impl Into<Options> + Send,
    ) -> Result<(), (usize, Option<Options>, Options)> {
        fn convert(options: impl Into<Options>) -> Options {
            options.into()
        }
        let name = name.into();
        Err((name.len(), options.map(Into::into), convert(passed_on)))
    }
    let conversions = Calls::new();
    let reply = send("name", Some(Raw(&conversions)), Raw(&conversions)).await;
    assert_eq!((reply, conversions.count()), (Err((4, Some(Options(1)), Options(2))), 2));
}

#[sync_and_async]
async fn an_optional_unique_reference_is_reborrowed(_: &FakeClock) {
    fn note(log: Option<&mut (dyn FnMut() + '_)>) {
        log.into_iter().for_each(|log| log());
    }
    #[retry]
    async fn count(total: Option<&mut u32>, log: Option<&mut dyn FnMut()>) -> Option<()> {
        if let Some(total) = total {
            *total += 1;
        }
        note(log);
        None
    }
    let (mut total, mut logged) = (0, 0);
    count(Some(&mut total), Some(&mut || logged += 1)).await;
    assert_eq!((total, logged), (4, 4));
}

#[sync_and_async]
async fn the_state_of_an_fn_mut_continues_unless_it_is_cloned(_: &FakeClock) {
    struct Pool<F>(Option<F>);
    impl<F: FnMut() -> char + Clone> Pool<F> {
        #[retry]
        async fn bound_on_the_impl(mut next: F, tried: &Log<char>) -> Option<()> {
            tried.push(next());
            None
        }
    }
    #[retry]
    async fn called(mut next: impl FnMut() -> char + Clone, tried: &Log<char>) -> Option<()> {
        tried.push(next());
        None
    }
    #[retry]
    async fn passed_on(next: Box<dyn FnMut() -> char>, tried: &Log<char>) -> Option<()> {
        tried.push(std::iter::repeat_with(next).next()?);
        None
    }
    #[retry(clone(next))]
    async fn restarted(mut next: impl FnMut() -> char + Clone, tried: &Log<char>) -> Option<()> {
        tried.push(next());
        None
    }
    let (mut hosts, tried) = ('a'..='z', Log::new());
    let next = move || hosts.next().unwrap();
    called(next.clone(), &tried).await;
    Pool::bound_on_the_impl(next.clone(), &tried).await;
    passed_on(Box::new(next.clone()), &tried).await;
    restarted(next, &tried).await;
    assert_eq!(String::from_iter(tried.take()), "abcdabcdabcdaaaa");
}

#[sync_and_async]
async fn keep_borrows_what_the_body_passes_on(_: &FakeClock) {
    #[derive(Clone, Copy)]
    struct Cursor(u32);
    impl Cursor {
        fn advance(&mut self) {
            self.0 += 1;
        }
    }
    fn position(cursor: Cursor) -> u32 {
        cursor.0
    }
    #[retry(keep(key, items, cursor, fixed))]
    async fn walk(
        key: Unique,
        items: impl Iterator<Item = u32>,
        mut cursor: Cursor,
        fixed: Cursor,
    ) -> Result<(), [u32; 4]> {
        cursor.advance();
        Err([find_row(key), items.take(2).sum(), position(cursor), position(fixed)])
    }
    #[retry(keep(items, text))]
    async fn fold(items: impl Iterator<Item = u8>, mut text: Report) -> Result<(), usize> {
        text = Report(text.finish().repeat(2));
        Err(items.take_while(|item| item % 2 == 1).count() + text.0.len())
    }
    struct Report(String);
    impl Report {
        fn finish(&self) -> &str {
            &self.0
        }
    }
    assert_eq!(fold(1.., Report("a".into())).await, Err(1 + 16));
    assert_eq!(walk(Unique(7), 1.., Cursor(0), Cursor(9)).await, Err([7, 7 + 8, 4, 9]));
}

#[tokio::test(start_paused = true)]
async fn a_future_is_send_without_its_arguments_being_sync() {
    #[async_trait::async_trait]
    trait Store {
        #[retry]
        async fn put<V: Debug + Send>(value: V, seen: impl Debug + Send) -> Result<(), String> {
            async fn show(value: impl Debug + Send) -> String {
                format!("{value:?}")
            }
            Err(show(value).await + &format!("{seen:?}"))
        }
    }
    impl Store for () {}
    #[retry]
    async fn borrowed(cell: Cell<u8>) -> Result<(), u8> {
        tokio::task::yield_now().await;
        Err(cell.get())
    }
    let put = tokio::spawn(<() as Store>::put(Cell::new(1), 2));
    assert_eq!(put.await.unwrap(), Err("Cell { value: 1 }2".into()));
    assert_eq!(tokio::spawn(borrowed(Cell::new(3))).await.unwrap(), Err(3));
}

/// The fix that each error offers, for the cases of `ui/clone_missing*`.
#[sync_and_async]
async fn each_offered_fix_compiles(_: &FakeClock) {
    #[derive(Clone)]
    struct Ticket;
    struct Job(Unique);
    impl Job {
        #[retry(keep(self))]
        async fn only_borrowed(self) -> Result<(), u32> {
            Err(find_row(&self.0))
        }
    }
    #[retry(keep(key, tagged))]
    async fn fixed<I: IntoIterator<Item = u32> + Clone, T>(
        (ticket, order): (Ticket, (u32, Ticket)),
        (items, collected): (I, Vec<u32>),
        raw: impl Into<Unique> + Clone,
        once: impl FnOnce() -> u32 + Clone,
        make: impl Fn() -> std::future::Ready<u32>,
        (key, tagged): (Unique, impl Key + AsRef<T>),
    ) -> Result<(), u32> {
        let _moved = (ticket, order.1, raw.into(), make());
        Err(items.into_iter().chain(collected).sum::<u32>()
            + once()
            + find_row(key)
            + find_row(tagged))
    }
    #[retry]
    async fn content(maybe: Option<Unique>) -> Result<(), Option<u32>> {
        Err(maybe.as_ref().map(find_row))
    }
    #[retry]
    async fn held<T: Display + Clone>(value: T) -> Option<impl Iterator<Item = String>> {
        Some([value].into_iter().map(|value| value.to_string()))
    }
    #[retry]
    async fn rebuilt(key: u32) -> Result<(), u32> {
        fn needs_the_value(key: Unique) -> u32 {
            key.0
        }
        Err(needs_the_value(Unique(key)))
    }
    assert_eq!(rebuilt(5).await, Err(5));
    assert_eq!(content(Some(Unique(2))).await, Err(Some(2)));
    assert_eq!(held(3).await.unwrap().collect::<String>(), "3");
    let (ready, keys) = (|| std::future::ready(0), (Unique(8), Unique(16)));
    let reply = fixed((Ticket, (0, Ticket)), ([1], vec![2]), 0, || 4, ready, keys).await;
    assert_eq!((reply, Job(Unique(1)).only_borrowed().await), (Err(31), Err(1)));
}
