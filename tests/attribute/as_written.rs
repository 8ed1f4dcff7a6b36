//! A first-try success does what the plain function does. Each body here is compiled with and
//! without the attribute from one source, and both runs must record the same events.

#![allow(clippy::all, unused, reason = "each body shows one spelling")]

use crate::common::*;
use futures_util::FutureExt;
use std::{cell::RefCell, fmt::Debug, io, path::Path, pin::Pin, sync::Arc, sync::Once};

thread_local! {
    static STORY: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

fn record_event(event: impl Debug) {
    STORY.with_borrow_mut(|record_trace| record_trace.push(format!("{event:?}")));
}

struct Logged;

impl io::Write for Logged {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        record_event(String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The side effects and logs of `run`, and then its value.
fn record_trace<T: Debug>(run: impl FnOnce() -> T) -> Vec<String> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing_subscriber::fmt().without_time().with_target(false).with_writer(|| Logged).init()
    });
    record_event(run());
    STORY.take()
}

/// Records each use and its drop. A clone records no drop, as the one allowed difference.
#[derive(Debug)]
struct Noisy(&'static str, bool);

fn create_noisy(name: &'static str) -> Noisy {
    Noisy(name, true)
}

impl Noisy {
    fn look(&self) {
        record_event(("look", self));
    }
}

impl Clone for Noisy {
    fn clone(&self) -> Self {
        Self(self.0, false)
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        if self.1 {
            record_event(("drop", self.0));
        }
    }
}

fn take(value: impl Debug) {
    record_event(("take", &value));
}

type Reply<T = ()> = anyhow::Result<T>;

/// Puts `$items` in two modules: in one `#[subject]` is `#[retry]`, and in the other it does
/// nothing. `$items` end in a `run`.
macro_rules! same {
    ($($name:ident { $($items:tt)* })*) => {$(
        mod $name {
            use super::*;

            macro_rules! twin {
                ($module:ident, $attribute:path, $mode:path, $finish:path) => {
                    mod $module {
                        use super::*;
                        use $attribute as subject;
                        $mode! { $($items)* }
                        pub fn record_trace() -> Vec<String> {
                            super::record_trace(|| $finish(run()))
                        }
                    }
                };
            }
            twin!(plain, test_macro::unchanged, as_it_is, smol::block_on);
            twin!(retried, retry_core::retry, as_it_is, smol::block_on);
            twin!(plain_sync, test_macro::unchanged, test_macro::without_async, std::convert::identity);
            twin!(retried_sync, retry_core::retry, test_macro::without_async, std::convert::identity);

            #[test]
            fn asynchronous() {
                assert_eq!(retried::record_trace(), plain::record_trace());
            }

            #[test]
            fn blocking() {
                assert_eq!(retried_sync::record_trace(), plain_sync::record_trace());
            }
        }
    )*};
}

macro_rules! as_it_is {
    ($($items:tt)*) => { $($items)* };
}

same! {
    literals_beside_a_consumed_self {
        #[derive(Clone, Debug)]
        struct Page(Noisy);
        impl Page {
            #[subject]
            async fn links(self, text: &str) -> Reply<(serde_json::Value, bool)> {
                let links = serde_json::json!({ "href": "{self}/items" });
                record_event((format!("{self:?} {{self}}"), stringify!(self.0), concat!("{self}")));
                let differs = !(text == "{self}");
                take(self);
                Ok((links, differs))
            }
        }
        async fn run() -> impl Debug { Page(create_noisy("page")).links("{self}").await }
    }

    logs_and_errors_beside_a_passed_mut_self {
        #[derive(Debug)]
        struct Client { id: u32, n: u32 }
        fn bump(client: &mut Client) -> bool { client.n += 1; true }
        impl Client {
            #[subject]
            async fn call(&mut self) -> Reply<String> {
                bump(self);
                take(&*self);
                tracing::info!(self.id, "{self:?}");
                assert!(bump(self));
                let check = || -> Reply { Ok(anyhow::ensure!(self.n > 9)) };
                Ok(check().unwrap_err().to_string())
            }

            #[subject]
            async fn hand_over(&mut self) -> Reply {
                tracing::info!(self.id);
                let (one, other) = (&*self, &*self);
                record_event((one.id + other.id + self.n, stringify!(self)));
                record_event(std::ptr::from_ref(self) == self as *const Self);
                let this = self;
                take(this);
                Ok(())
            }

            #[subject]
            async fn matched(&mut self) -> Reply {
                match self { whole => Ok(take(whole)) }
            }
        }
        async fn run() -> impl Debug {
            let mut client = Client { id: 7, n: 0 };
            (client.call().await, client.hand_over().await, client.matched().await)
        }
    }

    the_first_attempt_gets_the_original {
        #[derive(Clone, Debug)]
        struct Request { buffer: Vec<u8>, label: Noisy, id: Arc<(u32,)> }
        impl Request {
            fn check(&self) { self.label.look() }
        }
        fn capacity(buffer: Vec<u8>) -> usize { buffer.capacity() }
        #[subject]
        async fn whole(mut buffer: Vec<u8>, other: Vec<u8>) -> Reply<(usize, usize)> {
            buffer.push(1);
            Ok((buffer.capacity(), capacity(other)))
        }
        #[subject]
        async fn field(request: Request) -> Reply<(usize, u32)> {
            Ok((capacity(request.buffer), request.id.0))
        }
        #[subject]
        async fn field_and_owner(request: Request) -> Reply<(u32, usize)> {
            request.check();
            Ok((request.id.0, capacity(request.buffer)))
        }
        async fn run() -> impl Debug {
            let buffer = || Vec::with_capacity(1500);
            let request = || Request { buffer: buffer(), label: create_noisy("label"), id: Arc::new((7,)) };
            (whole(buffer(), buffer()).await, field(request()).await, field_and_owner(request()).await)
        }
    }

    arguments_and_locals_drop_in_order {
        #[subject(keep(kept, counter), max_retries = changed.0.len() as u32)]
        async fn work(
            first: Noisy, kept: Noisy, mut changed: Noisy, _: Noisy, moved: Noisy,
            (part, _): (Noisy, Noisy), mut counter: Noisy, last: Noisy,
        ) -> Reply {
            let local = create_noisy("local");
            first.look();
            kept.look();
            changed.0 = "changed";
            counter.0 = "counted";
            take(moved);
            part.look();
            create_noisy("temporary").look();
            Ok(())
        }
        async fn run() -> impl Debug {
            let [a, b, c, d, e, f, g, h, i] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"].map(create_noisy);
            work(a, b, c, d, e, (f, g), h, i).await
        }
    }

    early_exits_and_guards {
        #[subject]
        async fn work(token: Noisy, texts: &[&str]) -> Reply<u8> {
            let _guard = create_noisy("guard");
            'search: for text in texts {
                let _step = create_noisy("step");
                match text.parse::<u8>() {
                    Ok(0) => continue 'search,
                    Ok(number) => { take(token); return Ok(number) }
                    Err(error) => record_event(error),
                }
            }
            Ok("9".parse()?)
        }
        async fn run() -> impl Debug { work(create_noisy("token"), &["x", "0", "3", "4"]).await }
    }

    generic_arguments {
        #[subject]
        async fn work(
            path: impl AsRef<Path>, name: impl Into<String>, format_error: impl Debug,
            text: impl ToString, mut next: impl FnMut() -> u8,
        ) -> Reply<(usize, String, u8)> {
            fn length(path: impl AsRef<Path>) -> usize { path.as_ref().as_os_str().len() }
            fn spell(text: impl ToString) -> String { text.to_string() }
            take(&format_error);
            record_event(name.into().len());
            Ok((length(path), spell(text), next() + next()))
        }
        async fn run() -> impl Debug {
            let mut count = 0;
            (work("a/b", "name", create_noisy("shown"), 1.5, || { count += 1; count }).await, count)
        }
    }

    macros_that_show_their_input {
        #[subject]
        async fn work(pair: (String, u32), mut total: u32) -> Reply<String> {
            total += pair.1;
            tracing::info!(?total, id = pair.1, "{} {total}", pair.0.len());
            record_event((stringify!(take(pair.0) + total), line!() - line!(), r#"{total} "raw""#, b"{total}"));
            Ok(vec![pair.0].concat())
        }
        async fn run() -> impl Debug { work(("text".into(), 2), 3).await }
    }

    a_pinned_self {
        #[derive(Debug)]
        struct Counter { count: u32 }
        impl Counter {
            #[subject]
            async fn bump(mut self: Pin<&mut Self>) -> Reply<u32> {
                self.count += 1;
                Ok(self.get_mut().count)
            }

            #[subject]
            async fn show(self: Pin<&mut Self>) -> Reply {
                tracing::info!(self.count);
                Ok(())
            }
        }
        async fn run() -> impl Debug {
            let mut counter = Counter { count: 1 };
            (Pin::new(&mut counter).bump().await, Pin::new(&mut counter).show().await)
        }
    }
}

/// `test_macro` would take the fragments apart, so these are written out.
macro_rules! with_fragments {
    ($module:ident, $attribute:path, $negative:expr, $sum:expr, $choice:expr) => {
        mod $module {
            use super::*;
            use $attribute as subject;

            #[derive(Clone, Debug)]
            struct Job(String, i32);

            impl Job {
                #[subject]
                fn consumed(self) -> Option<(i32, &'static str)> {
                    take(self);
                    Some(($negative.abs() * $sum, stringify!($sum)))
                }

                #[subject]
                async fn passed(&mut self) -> Option<(i32, &'static str)> {
                    take(&self.0);
                    let (this, product) = (self, $negative.abs() * $sum);
                    Some((product + this.1, stringify!($sum)))
                }

                #[subject]
                fn field(self) -> Option<(i32, &'static str)> {
                    take(&self);
                    take(self.0);
                    Some(($negative.abs() * $sum, stringify!($sum)))
                }
            }

            #[subject]
            fn inner_attribute() -> Option<(i32, &'static str)> {
                #![allow(unused)]
                let product = $negative.abs() * $sum;
                Some((product, stringify!($sum)))
            }

            #[subject]
            fn future() -> Pin<Box<dyn Future<Output = Option<(i32, &'static str)>>>> {
                let before = $negative.abs() * $sum + $choice * 2;
                record_event(stringify!($sum));
                async move { Some((before + $negative.abs() * $sum, stringify!($sum))) }
                    .boxed_local()
            }

            pub fn run() -> impl Debug {
                let job = || Job("job".into(), 1);
                let awaited = smol::block_on(async { (job().passed().await, future().await) });
                (job().consumed(), job().field(), inner_attribute(), awaited)
            }
        }
    };
}
with_fragments!(plain, test_macro::unchanged, -5i32, 1 + 2, if true { 1 } else { 2 });
with_fragments!(retried, retry_core::retry, -5i32, 1 + 2, if true { 1 } else { 2 });

#[test]
fn macro_fragments_keep_their_grouping_and_their_text() {
    let told = record_trace(retried::run);
    assert_eq!(told, record_trace(plain::run));
    assert!(told.last().unwrap().starts_with(r#"(Some((15, "1 + 2"))"#), "{told:?}");
}

#[test]
fn a_returned_future_takes_and_drops_what_the_plain_one_does() {
    macro_rules! run {
        ($attribute:path) => {{
            #[$attribute]
            fn work(
                pair: (Noisy, Noisy),
                seen: (Noisy, Noisy),
                unused: Noisy,
            ) -> impl Future<Output = Option<()>> + use<> {
                let (local, mut changed) = (create_noisy("local"), create_noisy("changed"));
                async move {
                    take(pair.0);
                    changed.0 = "new";
                    changed.look();
                    seen.0.look();
                    Some(())
                }
            }
            record_trace(|| {
                let future = work(
                    (create_noisy("taken"), create_noisy("left")),
                    (create_noisy("seen"), create_noisy("unseen")),
                    create_noisy("unused"),
                );
                record_event("returned");
                smol::block_on(future)
            })
        }};
    }
    assert_eq!(run!(retry), run!(test_macro::unchanged));
}
