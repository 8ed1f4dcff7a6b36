//! The elapsed time and the attempt limit in events, and a constant policy.

use crate::common::{Fault::*, *};
use std::sync::Arc;

#[sync_and_async]
async fn each_argument_that_gets_an_event_sees_the_elapsed_time(clock: &FakeClock) {
    let (log, retry) = (Log::new(), Retry::new(Policy::new().max_attempts(2)));
    let fail = || Err::<(), _>(Busy).inspect_err(|_| clock.advance(secs(10)));
    macro_rules! check {
        ($expected:expr, $($arguments:tt)*) => {
            _ = retrying!(max_attempts = 2, $($arguments)*, async || fail()).await;
            _ = retrying!(with = retry, $($arguments)*, async || fail()).await;
            assert_eq!(log.take(), [$expected; 2]);
        };
    }
    check!((secs(10), 2), on_retry = |event| log.push((event.elapsed(), event.max_attempts())));
    check!(
        (secs(10), 2),
        delay = |event| (log.push((event.elapsed(), event.max_attempts())), secs(1)).1
    );
    check!((secs(21), 2), on_give_up = |event| log.push((event.elapsed(), event.max_attempts())));
    check!(
        (secs(21), 2),
        or_else =
            |_, gave_up| Ok(()).inspect(|()| log.push((gave_up.elapsed(), gave_up.attempt())))
    );
}

#[test]
fn each_hook_of_a_retry_sees_the_elapsed_time() {
    let (log, clock) = (Arc::new(Log::new()), FakeClock::new());
    let [first, second, third] = [(); 3].map(|()| log.clone());
    let retry = Retry::<Fault>::new(Policy::new().max_attempts(2));
    for retry in [
        retry.clone().on_retry(move |event| first.push(event.elapsed())),
        retry.clone().on_give_up(move |event| second.push(event.elapsed())),
        retry.delay(move |event| (third.push(event.elapsed()), secs(1)).1),
    ] {
        let retry: Retry<Option<Fault>> = retry.for_error(Option::as_ref);
        _ = clock.run(|| {
            retry.run(|| Err::<(), _>(Some(Busy)).inspect_err(|_| clock.advance(secs(10))))
        });
    }
    assert_eq!(log.take(), [10, 21, 10].map(secs));
}

#[test]
fn a_call_takes_a_delay_and_its_give_up_is_an_error() {
    let clock = FakeClock::new();
    let run = || -> anyhow::Result<()> {
        let mut call = Retry::new(Policy::new().max_elapsed(secs(60)))
            .retry_after(Fault::get_retry_after)
            .start()
            .unwrap();
        clock.advance(secs(3));
        assert_eq!((call.failed_with_delay(&Busy, ms(7))?, call.elapsed()), (ms(7), secs(3)));
        assert_eq!(call.failed_with_delay(&RetryAfter(secs(9)), ms(7))?, secs(9));
        clock.advance(secs(20));
        let gave_up = call.failed_with_delay(&Busy, secs(40)).unwrap_err();
        clock.advance(secs(20));
        assert_eq!(
            (gave_up.elapsed(), call.elapsed(), call.failed(&Busy)),
            (secs(23), secs(23), Err(gave_up))
        );
        call.failed(&Busy)?;
        Ok(())
    };
    assert_eq!(clock.run(run).unwrap_err().to_string(), "gave up at attempt 3: out of time");
}

#[test]
fn a_constant_policy_retries_until_the_deadline() {
    for delay in [ms(100), secs(3600)] {
        let (clock, policy) =
            (FakeClock::new(), Policy::constant(delay).unlimited_retries().max_elapsed(delay * 50));
        assert_eq!(clock.run(|| policy.run(|| None::<()>, sleep)), None);
        assert_eq!(clock.sleeps(), [delay; 49]);
    }
}

#[test]
fn a_retry_with_only_a_policy_reads_the_clock_for_max_elapsed() {
    let (clock, calls) = (FakeClock::new(), Calls::new());
    let retry = Retry::new(Policy::new().max_elapsed(secs(15)));
    assert_eq!(
        clock.run(|| retry.run(|| calls.fail(9).inspect_err(|_| clock.advance(secs(9))))),
        Err(2)
    );
}
