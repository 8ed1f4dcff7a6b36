//! `on`, `when` and `until`.

use crate::common::{Fault::*, *};
use std::io;

#[sync_and_async]
async fn on_takes_alternatives_and_a_guard(clock: &FakeClock) {
    #[retry(on = Fault::Busy | Fault::Status(500..))]
    async fn alternatives(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    #[retry(on = Status(code) if *code >= lowest, max_retries = 5)]
    async fn guarded(script: &Script, lowest: u16) -> Result<u32, Fault> {
        script.play()
    }
    assert_eq!(alternatives(&Script::new([Status(404)])).await, Err(Status(404)));
    assert_eq!(clock.sleeps(), []);
    assert_eq!(alternatives(&Script::new([Busy, Status(503)])).await, Ok(3));
    assert_eq!(guarded(&Script::new([Status(502), Status(501)]), 502).await, Err(Status(501)));
}

#[sync_and_async]
async fn on_takes_a_guarded_name_and_literals(_: &FakeClock) {
    #[retry(on = error if error.kind() == io::ErrorKind::Interrupted)]
    async fn guarded(calls: &Calls) -> io::Result<()> {
        Err(if calls.next() < 3 { io::ErrorKind::Interrupted } else { io::ErrorKind::NotFound }
            .into())
    }
    #[retry(on = 1 | 2)]
    async fn number(calls: &Calls) -> Result<u32, u32> {
        calls.fail(9)
    }
    #[retry(on = "busy")]
    async fn text(calls: &Calls) -> Result<(), &'static str> {
        Err(if calls.next() == 1 { "busy" } else { "gone" })
    }
    assert_eq!(guarded(&Calls::new()).await.unwrap_err().kind(), io::ErrorKind::NotFound);
    assert_eq!(number(&Calls::new()).await, Err(3));
    assert_eq!(text(&Calls::new()).await, Err("gone"));
}

#[sync_and_async]
async fn when_takes_a_path_a_closure_or_an_argument(_: &FakeClock) {
    #[retry(when = Fault::is_transient)]
    async fn path(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    #[retry(when = move |error| error.is_transient() && !skipped.contains(error))]
    async fn closure(script: &Script, skipped: Vec<Fault>) -> Result<u32, Fault> {
        script.play()
    }
    #[retry(when = filter)]
    async fn argument(
        script: &Script,
        mut filter: impl FnMut(&Fault) -> bool,
    ) -> Result<u32, Fault> {
        script.play()
    }
    let script = || Script::new([Busy, Status(1), Fatal]);
    assert_eq!(path(&script()).await, Err(Fatal));
    assert_eq!(closure(&script(), vec![Status(1)]).await, Err(Status(1)));
    assert_eq!(argument(&script(), |error| *error == Busy).await, Err(Status(1)));
}

#[sync_and_async]
async fn on_and_when_must_both_hold(_: &FakeClock) {
    #[retry(on = Fault::Status(_), when = |error| *error != Status(400))]
    async fn fetch(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    assert_eq!(fetch(&Script::new([Status(500), Busy])).await, Err(Busy));
    assert_eq!(fetch(&Script::new([Status(500), Status(400)])).await, Err(Status(400)));
}

#[sync_and_async]
async fn closures_see_the_arguments_as_they_were_passed(_: &FakeClock) {
    #[retry(when = |_| items == [1, 2])]
    async fn drain(mut items: Vec<u32>, calls: &Calls) -> Result<u32, u32> {
        items.clear();
        calls.fail(2)
    }
    assert_eq!(drain(vec![1, 2], &Calls::new()).await, Ok(3));
}

#[sync_and_async]
async fn until_polls_and_fails_if_it_is_never_met(clock: &FakeClock) {
    #[retry(until = |run| *run >= expected)]
    async fn poll(script: &Script, expected: u32) -> Result<u32, Fault> {
        script.play()
    }
    #[retry(until = |run| run.is_power_of_two() && *run > 2)]
    async fn poll_option(calls: &Calls) -> Option<u32> {
        Some(calls.next())
    }
    assert_eq!(poll(&Script::new([Busy]), 3).await, Ok(3));
    assert_eq!(clock.sleeps(), [ms(1000), ms(2100)]);
    assert_eq!(poll(&Script::new([]), 99).await, Err(Unmet));
    assert_eq!(poll(&Script::new([Busy; 4]), 99).await, Err(Busy));
    assert_eq!(poll_option(&Calls::new()).await, Some(4));
    let calls = Calls::new();
    (0..4).for_each(|_| _ = calls.next());
    assert_eq!((poll_option(&calls).await, poll_option(&calls).await), (Some(8), None));
}

#[sync_and_async]
async fn until_else_gives_the_result_of_an_unmet_poll(_: &FakeClock) {
    #[retry(until = |state| *state == "done", max_elapsed_ms = 2000)]
    async fn plain() -> io::Result<&'static str> {
        Ok("running")
    }
    #[retry(until = |state| state == "done", until_else = |state| Err(format!("still {state}")))]
    async fn explained() -> Result<String, String> {
        Ok("running".into())
    }
    #[retry(until = |_| false, until_else = Some)]
    async fn last(calls: &Calls) -> Option<u32> {
        Some(calls.next())
    }
    let error = plain().await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    assert_eq!(error.to_string(), "the value was still not ready");
    assert_eq!(explained().await, Err("still running".into()));
    assert_eq!(last(&Calls::new()).await, Some(4));
}
