//! Rare spellings that the macro has to parse correctly. Each body fails, so that every attempt runs.

#![allow(clippy::all, reason = "each body shows one spelling")]

use crate::common::*;
use std::{fmt::Display, pin::Pin};

struct NoClone;

fn send(text: impl Display) -> Result<(), String> {
    Err(text.to_string())
}

fn failed(text: &str) -> Result<(), String> {
    Err(text.into())
}

#[sync_and_async]
async fn parentheses_in_generics_are_not_the_parameters(_: &FakeClock) {
    #[retry]
    async fn call<F: Fn(u8) -> u8, G: Fn(u8) -> u8>(
        text: String,
        #[allow(unused)] unused: String,
        steps: (&F, &G),
    ) -> Result<(), String> {
        send(text + &steps.0(steps.1(1)).to_string() + &{ unused })
    }
    assert_eq!(call("a".into(), "b".into(), (&|n| n + 1, &|n| n * 2)).await, failed("a3b"));
}

#[sync_and_async]
async fn a_pattern_in_a_parameter_binds_each_part(_: &FakeClock) {
    struct Named {
        text: String,
    }
    struct Wrapped((Named, String));
    #[retry]
    #[allow(non_shorthand_field_patterns)]
    #[rustfmt::skip]
    async fn call(
        Wrapped((Named { text: text, #[cfg(any())] absent }, other)): Wrapped,
    ) -> Result<(), String> {
        #[cfg(any())]
        send(absent)?;
        send(text + &{ other })
    }
    assert_eq!(call(Wrapped((Named { text: "a".into() }, "b".into()))).await, failed("ab"));
}

#[sync_and_async]
async fn a_name_in_parentheses_keeps_its_type(_: &FakeClock) {
    #[retry]
    #[allow(unused_parens)]
    #[rustfmt::skip]
    async fn call((text): impl Display) -> Result<(), String> {
        send(text)
    }
    assert_eq!(call(1).await, failed("1"));
}

#[sync_and_async]
async fn a_generic_type_that_is_named_or_is_static_is_not_replaced(_: &FakeClock) {
    trait Shown: Display + Clone {}
    impl Shown for u8 {}
    fn keep_for_later(value: impl Display + 'static) -> String {
        value.to_string()
    }
    #[retry]
    async fn returned<T: Shown>(value: T) -> Result<(), T> {
        Err(value)
    }
    #[retry]
    async fn permanent(value: impl Shown + 'static) -> Result<(), String> {
        send(keep_for_later(value))
    }
    #[retry]
    async fn named<T: Shown>(value: T, maybe: Option<impl Shown>) -> Result<(), String> {
        send(format!("{}{}", std::convert::identity::<T>(value), maybe.unwrap()))
    }
    assert_eq!(returned(1).await, Err(1));
    assert_eq!((permanent(2).await, named(3, Some(4)).await), (failed("2"), failed("34")));
}

#[sync_and_async]
async fn a_callback_is_known_by_its_bound_or_by_its_mut(_: &FakeClock) {
    struct Caller<F>(std::marker::PhantomData<F>);
    impl<F: FnMut() -> u8 + Clone> Caller<F> {
        #[retry]
        async fn bound_on_impl(mut next: F) -> Result<(), String> {
            send(next())
        }
    }
    #[retry]
    async fn unseen_bound<F: Counter>(mut next: F) -> Result<(), String> {
        send(next())
    }
    #[retry]
    async fn once(mut first: impl FnOnce() -> u8 + Clone) -> Result<(), String> {
        _ = &mut first;
        send(first())
    }
    trait Counter: FnMut() -> u8 {}
    impl<F: FnMut() -> u8> Counter for F {}
    let mut count = 0;
    let next = move || {
        count += 1;
        count
    };
    assert_eq!(Caller::bound_on_impl(next).await, failed("4"));
    assert_eq!((unseen_bound(next).await, once(next).await), (failed("4"), failed("1")));
}

#[derive(Clone)]
struct Letter {
    body: String,
    pair: (String, String),
    #[cfg(any())]
    absent: String,
}

fn letter() -> Letter {
    Letter { body: "a".into(), pair: ("b".into(), "c".into()) }
}

#[sync_and_async]
async fn a_field_may_move_on_one_path_and_its_part_on_another(_: &FakeClock) {
    #[retry(attempt = attempt)]
    async fn part_first(letter: Letter) -> Result<(), String> {
        let extra = send(letter.body).unwrap_err();
        match attempt.number() % 2 {
            0 => send(extra + &{ letter.pair.0 }),
            _ => send(extra + &{ letter.pair }.1),
        }
    }
    #[retry(attempt = attempt)]
    async fn twice(boxed: Box<(String, u8)>) -> Result<(), String> {
        let length = boxed.0[..].len();
        assert_eq!(length, 1);
        if attempt.is_last() { send(boxed.0) } else { send(boxed.0 + "!") }
    }
    #[retry]
    async fn configured(letter: Letter) -> Result<(), String> {
        #[cfg(any())]
        return send(letter.body);
        #[cfg(test)]
        return send(letter.body);
    }
    #[retry]
    async fn in_a_macro(letter: Letter) -> Result<(), String> {
        macro_rules! skip {
            ($($any:tt)*) => {};
        }
        skip!(
            #[cfg(any())]
            send(letter.absent.into_bytes())
        );
        #[cfg(test)]
        send(vec![letter.body].concat())
    }
    assert_eq!(part_first(letter()).await, failed("ab"));
    assert_eq!(twice(Box::new(("a".into(), 0))).await, failed("a"));
    assert_eq!(
        (configured(letter()).await, in_a_macro(letter()).await),
        (failed("a"), failed("a"))
    );
}

#[sync_and_async]
async fn a_variant_is_not_taken_for_a_struct(_: &FakeClock) {
    #[derive(Clone)]
    enum Only {
        Text { text: String },
    }
    #[retry]
    async fn call(only: Only, letter: Letter) -> Result<(), String> {
        let Only::Text { text } = only;
        let Letter {
            #[cfg(any())]
            absent,
            body,
            ..
        } = letter;
        send(text + &body)
    }
    assert_eq!(call(Only::Text { text: "b".into() }, letter()).await, failed("ba"));
}

#[sync_and_async]
async fn self_is_renamed_only_where_it_means_the_receiver(_: &FakeClock) {
    struct Counter(u8);
    impl Counter {
        fn add(self: Pin<&mut Self>) -> u8 {
            self.get_mut().0 += 1;
            1
        }

        #[retry]
        async fn captured(&mut self) -> Result<(), String> {
            use std::convert::{self};
            trait Step {
                fn step(&self) -> u8;
                fn double(&self) -> u8 {
                    self.step() * 2
                }
            }
            impl Step for u8 {
                fn step(&self) -> u8 {
                    *self
                }
            }
            let same: fn(u8) -> u8 = convert::identity;
            let mut add = move || {
                self.0 += same(1.double());
                self.0
            };
            self::send(add())
        }

        #[retry]
        async fn pinned(self: Pin<&mut Self>) -> Result<(), String> {
            send(self.add())
        }

        #[retry]
        async fn rebound<'a>(mut self: &'a mut Self, other: &'a mut Self) -> Result<(), String> {
            self.0 += 1;
            self = other;
            send(self.0)
        }
    }
    let mut counter = Counter(0);
    assert_eq!(counter.captured().await, failed("8"));
    assert_eq!(Pin::new(&mut counter).pinned().await, failed("1"));
    assert_eq!((counter.rebound(&mut Counter(0)).await, counter.0), (failed("0"), 16));
}

#[tokio::test(start_paused = true)]
async fn an_awaited_field_is_consumed() {
    struct Job(std::future::Ready<u8>, NoClone);
    #[retry]
    async fn call(job: Job) -> Result<(), String> {
        send(job.0.await)
    }
    assert_eq!(call(Job(std::future::ready(1), NoClone)).await, failed("1"));
}

#[tokio::test(start_paused = true)]
async fn a_returned_future_may_follow_any_statements() {
    struct Client(Policy);
    impl Client {
        #[retry(policy = self.0)]
        #[allow(redundant_semicolons, unused_parens)]
        #[rustfmt::skip]
        fn call(&self, text: String) -> impl Future<Output = Result<(), String>> + use<> {
            #[cfg(any())]
            let text = NoClone;
            #[cfg(test)]
            let other = NoClone;
            #[cfg(test)]
            let other = (other, String::from("b")).1;
            if text.is_empty() {};;
            let last = String::from("c");
            (async move { send(text + &{ other } + &{ last }) })
        }
    }
    let call = Client(Policy::new()).call("a".into());
    assert_eq!(call.await, failed("abc"));
}

#[tokio::test(start_paused = true)]
async fn an_async_closure_may_give_a_value_that_is_a_future() {
    let calls = Calls::new();
    let reply = retrying!(async || calls.fail(1).map(|run| async move { run }));
    assert_eq!(reply.await.unwrap().await, 2);
}

#[test]
fn fragments_keep_their_meaning_beside_an_edit() {
    struct Job(fn() -> i32, i32);
    fn touch(_: &mut Job) {}
    macro_rules! inner {
        ($field:expr, $sum:expr, $negative:expr, $negated:expr) => {
            impl Job {
                #[retry]
                fn run(&mut self) -> Option<[i32; 4]> {
                    touch(self);
                    let called = $field();
                    let sum = $sum * 2;
                    let item = $negated[0];
                    let inside = matches!(self.1, $negative..=0);
                    Some([called, sum, item, inside.into()])
                }
            }
        };
    }
    macro_rules! outer {
        ($($fragment:expr),*) => { inner!($($fragment),*); };
    }
    const JOB: Job = Job(|| 7, -1);
    outer!(JOB.0, 1 + 2, -5, *&[8]);
    assert_eq!({ JOB }.run(), Some([7, 6, 8, 1]));
}
