//! Signatures and bodies that must work as they do without the attribute.

use crate::common::*;
use std::fmt::Display;

#[sync_and_async]
async fn every_early_exit_is_retried(_: &FakeClock) {
    #[retry(max_retries = 5)]
    async fn exits(calls: &Calls) -> anyhow::Result<String> {
        match calls.next() {
            1 => _ = "x".parse::<u8>()?,
            2 => return Ok(format!("{}!", "x".parse::<u8>()?)),
            3 => return Err(anyhow::anyhow!("returned")),
            4 => anyhow::bail!("bailed"),
            run => anyhow::ensure!(run > 5),
        }
        Ok(calls.count().to_string())
    }
    assert_eq!(exits(&Calls::new()).await.unwrap(), "6");
}

#[sync_and_async]
async fn exits_of_closures_and_inner_functions_are_untouched(clock: &FakeClock) {
    #[retry]
    async fn outer() -> Result<(Option<u8>, bool), ()> {
        fn inner(text: &str) -> Option<u8> {
            if text.is_empty() {
                return Some(0);
            }
            Some(text.parse::<u8>().ok()? + 1)
        }
        let closure =
            |text: &str| -> Result<u8, std::num::ParseIntError> { Ok(text.parse::<u8>()? + 1) };
        Ok((inner("x"), closure("x").is_err()))
    }
    assert_eq!((outer().await, clock.sleeps()), (Ok((None, true)), vec![]));
}

#[sync_and_async]
async fn generics_and_impl_trait(_: &FakeClock) {
    #[retry]
    async fn repeat<T, const N: usize>(
        item: T,
        label: impl Into<String> + Clone,
        calls: &Calls,
    ) -> Result<impl Iterator<Item = String>, impl Display>
    where
        T: Display,
    {
        calls.fail(2)?;
        Ok::<_, u32>(std::iter::repeat_n(format!("{}{item}", label.into()), N))
    }
    let calls = Calls::new();
    assert_eq!(repeat::<_, 2>(7, "n", &calls).await.ok().unwrap().collect::<String>(), "n7n7");
}

#[sync_and_async]
async fn cfg_parameters_unsafe_and_inner_attributes(_: &FakeClock) {
    #[retry]
    #[allow(unsafe_code, clippy::mixed_attributes_style, reason = "the shape under test")]
    async unsafe fn odd(
        #[cfg(any())] mut text: Missing,
        #[cfg(test)] mut text: String,
        #[allow(unused_mut)] mut r#type: u8,
        calls: &Calls,
    ) -> Result<String, u32> {
        #![allow(unused_variables)]
        //! An inner doc comment.
        let unused = 1;
        text.push(r#type.into());
        calls.fail(2).map(|_| text)
    }
    #[allow(unsafe_code, reason = "the shape under test")]
    let result = unsafe { odd("a".into(), b'b', &Calls::new()).await };
    assert_eq!(result.unwrap(), "ab");
}

#[sync_and_async]
async fn coercions_and_returned_borrows(_: &FakeClock) {
    struct Store(String, Calls);
    impl Store {
        #[retry]
        async fn boxed(&self) -> Result<Box<dyn Display + '_>, u32> {
            if self.1.fail(1)? > 9 {
                return Ok(Box::new(0));
            }
            Ok(Box::new(&self.0))
        }

        #[retry]
        async fn name(&self) -> Option<&str> {
            self.1.fail(3).ok()?;
            Some(&self.0)
        }
    }
    let store = Store("name".into(), Calls::new());
    assert_eq!(store.boxed().await.unwrap().to_string(), "name");
    assert_eq!((store.name().await, store.1.count()), (Some("name"), 4));
}

#[sync_and_async]
async fn trait_methods(_: &FakeClock) {
    trait Source {
        type Error;
        async fn read(&self) -> Result<u32, Self::Error>;

        #[retry(max_retries = 1)]
        async fn read_twice(&self) -> Result<u32, Self::Error> {
            self.read().await
        }
    }
    impl Source for Calls {
        type Error = u32;

        #[retry(max_retries = 2)]
        async fn read(&self) -> Result<u32, Self::Error> {
            self.fail(99)
        }
    }
    assert_eq!(Calls::new().read_twice().await, Err(6));
}

#[sync_and_async]
#[allow(non_snake_case, dead_code, reason = "the names under test")]
async fn names_do_not_clash(_: &FakeClock) {
    use std::result::Result as Real;
    struct Result;
    struct Option;
    struct Clone;
    fn Ok() {}
    fn Err() {}
    fn Some() {}
    mod core {}
    #[retry]
    async fn add(
        attempt: u32,
        result: u32,
        __retry_count: u32,
        mut delay: Vec<u32>,
        calls: &Calls,
    ) -> Real<u32, u32> {
        delay.push(attempt + result + __retry_count);
        calls.fail(2).map(|_| delay.iter().sum())
    }
    assert_eq!(add(1, 2, 3, vec![4], &Calls::new()).await.unwrap(), 10);
}

#[sync_and_async]
async fn a_method_made_by_macro_rules(_: &FakeClock) {
    #[derive(Clone)]
    struct Job(u32);
    macro_rules! method {
        ($name:ident($this:ident, $arg:ident: $ty:ty) -> $ret:ty, $retries:expr, $body:block) => {
            #[retry(max_retries = $retries)]
            async fn $name(mut $this, $arg: $ty) -> $ret $body
        };
    }
    impl Job {
        method!(run(self, runs: &mut u32) -> Result<(), u32>, 1 + 1, {
            let runs = (runs,);
            *runs.0 += 1;
            self.0 += 1;
            Err(self.0)
        });
    }
    let mut runs = 0;
    assert_eq!((Job(0).run(&mut runs).await, runs), (Err(1), 3));
}

#[test]
fn macro_fragments_keep_their_precedence() {
    #[derive(Clone)]
    struct Pair(u32, String);
    macro_rules! functions {
        ($sum:expr) => {
            #[retry]
            fn untouched() -> Option<u32> {
                Some($sum * 2)
            }
            #[retry]
            fn with_inner_attribute() -> Option<u32> {
                #![allow(clippy::identity_op)]
                let doubled = $sum * 2;
                Some(doubled)
            }
            #[retry]
            fn with_moved_field(pair: Pair) -> Option<u32> {
                let _moved = pair.1;
                Some($sum * 2)
            }
            impl Pair {
                #[retry]
                fn with_renamed_self(mut self) -> Option<u32> {
                    self.0 = $sum * 2;
                    Some(self.0)
                }
            }
            #[retry(max_retries = $sum * 2, base_delay_ms = 0)]
            fn in_future(calls: &Calls) -> impl Future<Output = Result<u32, u32>> {
                async move { calls.fail($sum * 2).map(|run| run - 1) }
            }
        };
    }
    functions!(1 + 2);
    let pair = Pair(0, String::new());
    assert_eq!(
        [
            untouched(),
            with_inner_attribute(),
            with_moved_field(pair.clone()),
            pair.with_renamed_self()
        ],
        [Some(6); 4]
    );
    assert_eq!(smol::block_on(in_future(&Calls::new())), Ok(6));
}

#[sync_and_async]
async fn macro_fragments_work_as_literals_and_patterns(clock: &FakeClock) {
    macro_rules! function {
        ($growth:expr, $jitter:expr, $low:literal, $negated:expr) => {
            #[retry(multiplier = $growth, jitter = $jitter, on = $low..=0)]
            async fn fail() -> Result<(), i32> {
                let square = $negated.pow(2);
                Err(square - 5)
            }
        };
    }
    const TWO: i32 = 2;
    function!(3, none, -1, -TWO);
    assert_eq!((fail().await, clock.sleeps()), (Err(-1), [1, 3, 9].map(secs).into()));
}

mod facade {
    pub use retry_core as retrying;
}

#[sync_and_async]
async fn the_crate_may_be_re_exported(_: &FakeClock) {
    #[facade::retrying::retry(crate = crate::shapes::facade::retrying)]
    async fn path(calls: &Calls) -> Result<u32, u32> {
        calls.fail(1)
    }
    #[retry(crate = "facade::retrying")]
    async fn quoted(calls: &Calls) -> Result<u32, u32> {
        calls.fail(1)
    }
    assert_eq!((path(&Calls::new()).await, quoted(&Calls::new()).await), (Ok(2), Ok(2)));
}

/// Each of these tests fails unless it is retried.
mod test_attributes {
    use super::*;

    fn flaky(calls: &Calls) -> Result<(), u32> {
        calls.fail(2).map(drop)
    }

    #[test]
    #[retry(base_delay_ms = 0)]
    fn test_above() -> Result<(), u32> {
        static CALLS: Calls = Calls::new();
        flaky(&CALLS)
    }

    #[retry(base_delay_ms = 0)]
    #[test]
    fn test_below() -> Result<(), u32> {
        static CALLS: Calls = Calls::new();
        flaky(&CALLS)
    }

    #[tokio::test]
    #[retry(base_delay_ms = 0)]
    async fn tokio_test_above() -> Result<(), u32> {
        static CALLS: Calls = Calls::new();
        flaky(&CALLS)
    }

    #[retry(base_delay_ms = 0)]
    #[tokio::test]
    async fn tokio_test_below() -> Result<(), u32> {
        static CALLS: Calls = Calls::new();
        flaky(&CALLS)
    }
}

#[test]
fn maybe_async_above_makes_a_sync_function_that_waits() {
    #[maybe_async::maybe_async]
    #[retry]
    async fn fetch(calls: &Calls) -> Result<u32, u32> {
        calls.fail(1)
    }
    let clock = FakeClock::new();
    assert_eq!((clock.run(|| fetch(&Calls::new())), clock.sleeps()), (Ok(2), vec![secs(1)]));
}
