//! `on_retry` and `on_give_up`.

use crate::common::{Fault::*, *};

#[sync_and_async]
async fn hooks_and_filters_can_all_use_mut_self(clock: &FakeClock) {
    struct Client(Vec<String>);
    impl Client {
        fn note(&mut self, entry: String) -> bool {
            self.0.push(entry);
            true
        }

        #[retry(max_retries = 1, when = |error| self.note(format!("when {error}")),
                on_retry = |event| _ = self.note(format!("{event} {:?} {:?}", event.error(), clock.sleeps())),
                on_give_up = |event| _ = self.note(format!("{event} {:?}", event.error())))]
        async fn fetch(&mut self, calls: &Calls, clock: &FakeClock) -> Result<u32, u32> {
            self.note("run".into());
            calls.fail(2)
        }
    }
    let (mut client, calls) = (Client(Vec::new()), Calls::new());
    assert_eq!(client.fetch(&calls, clock).await, Err(2));
    assert_eq!(client.fetch(&calls, clock).await, Ok(3));
    let retry = "attempt 1 failed, retrying in 1s Some(1) []";
    let give_up = "gave up at attempt 2: no attempts left Some(2)";
    assert_eq!(client.0, ["run", "when 1", retry, "run", "when 2", give_up, "run"]);
}

#[sync_and_async]
async fn a_hook_may_be_a_function_and_a_failure_may_hold_no_error(_: &FakeClock) {
    static SEEN: Log<(u32, Duration, bool)> = Log::new();
    fn note<E>(event: &RetryEvent<E>) {
        SEEN.push((event.attempt(), event.delay(), event.error().is_some()));
    }
    #[retry(max_retries = 2, until = |_| false, on_retry = note, on_give_up = |event| SEEN.push((event.attempt(), ms(0), event.error().is_some())))]
    async fn poll(calls: &Calls) -> Option<u32> {
        calls.fail(1).ok()
    }
    assert_eq!(poll(&Calls::new()).await, None);
    assert_eq!(SEEN.take(), [(1, ms(1000), false), (2, ms(2100), false), (3, ms(0), false)]);
}

#[sync_and_async]
async fn each_stop_has_its_reason_and_no_trailing_delay(clock: &FakeClock) {
    #[retry(max_retries = 2, when = Fault::is_transient, retry_after = Fault::get_retry_after, max_elapsed_ms = 60_000, budget = budget, breaker = breaker,
            on_give_up = |event| outcomes.push((event.reason(), event.to_string(), event.error().copied())))]
    async fn fetch(
        script: &Script,
        budget: RetryBudget,
        breaker: CircuitBreaker,
        outcomes: &Log<(GiveUpReason, String, Option<Fault>)>,
    ) -> Result<u32, Fault> {
        script.play()
    }
    use GiveUpReason as Reason;
    let cases = [
        (vec![Busy; 3], 9, 9, Reason::Exhausted, "no attempts left"),
        (vec![Busy, Busy, Fatal], 9, 9, Reason::NotRetryable, "the error is not retryable"),
        (vec![Busy, RetryAfter(secs(59))], 9, 9, Reason::OutOfTime, "out of time"),
        (
            vec![Busy, RetryAfter(secs(301))],
            9,
            9,
            Reason::RetryAfterTooLong,
            "the requested delay exceeds `max_retry_after`",
        ),
        (vec![Busy; 2], 1, 9, Reason::BudgetEmpty, "the retry budget is empty"),
        (vec![Busy; 2], 9, 2, Reason::CircuitOpen, "the circuit breaker is open"),
    ];
    for (faults, tokens, threshold, reason, text) in cases {
        let (attempts, last, waits_before, outcomes) =
            (faults.len(), faults[faults.len() - 1], clock.sleeps().len(), Log::new());
        let (budget, breaker) =
            (RetryBudget::new(tokens, 0.0), CircuitBreaker::new(threshold, secs(60)));
        assert_eq!(fetch(&Script::new(faults), budget, breaker, &outcomes).await, Err(last));
        assert_eq!(
            outcomes.take(),
            [(reason, format!("gave up at attempt {attempts}: {text}"), Some(last))]
        );
        assert_eq!(clock.sleeps().len() - waits_before, attempts - 1);
    }
}
