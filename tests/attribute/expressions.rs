//! `retrying!`.

use crate::common::{Fault::*, *};
use std::{
    cell::Cell,
    future::pending,
    sync::{Arc, mpsc},
};

#[test]
fn each_sync_form_retries() {
    let (clock, calls) = (FakeClock::new(), [(); 4].map(|()| Calls::new()));
    let run = || -> Result<_, u32> {
        retrying!(|| calls[0].fail(1))?;
        let typed =
            retrying!(max_retries = 1, || -> Result<u64, u64> { Ok(calls[1].fail(1)?.into()) },);
        let calls = &calls;
        let moved = retrying!(move || {
            if calls[2].next() == 1 {
                return None;
            }
            Some("done")
        });
        Ok((typed, moved, retrying!(on = 1, || calls[3].fail(9))))
    };
    assert_eq!(clock.run(run), Ok((Ok(2), Some("done"), Err(2))));
    assert_eq!(clock.sleeps(), [secs(1); 4]);
}

#[tokio::test(start_paused = true)]
async fn each_async_form_gives_a_future() {
    let (calls, start) = ([(); 5].map(|()| Calls::new()), tokio::time::Instant::now());
    let calls = &calls;
    let unstarted = retrying!(async || calls[0].fail(1));
    assert_eq!(calls[0].count(), 0);
    let replies = [
        unstarted.await,
        retrying!(|| async { calls[1].fail(1) }).await,
        retrying!(async move || -> Result<u32, u32> { calls[2].fail(1) }).await,
        retrying!(|| async move { calls[3].fail(1) }).await,
        retrying!(|| {
            let reply = calls[4].fail(1);
            async move { reply }
        })
        .await,
    ];
    assert_eq!((replies, start.elapsed()), ([Ok(2); 5], secs(5)));
}

#[sync_and_async]
async fn variables_behave_as_in_a_loop(_: &FakeClock) {
    let (mut runs, mut seen, jitter) = (0, Vec::new(), Jitter::None);
    let (message, batch) = (String::from("hi"), vec![1]);
    let reply =
        retrying!(clone(message, batch), jitter = jitter, on_retry = |_| runs += 10, async || {
            runs += 1;
            batch.push(runs);
            seen.push((message, batch));
            None::<()>
        })
        .await;
    assert_eq!((reply, runs, &*message, batch), (None, 34, "hi", vec![1]));
    assert_eq!(seen[3], ("hi".into(), vec![1, 34]));
}

#[sync_and_async]
async fn it_nests_and_takes_fragments(clock: &FakeClock) {
    macro_rules! twice {
        ($retries:expr, $closure:expr) => {
            retrying!(max_retries = $retries * 2, base_delay_ms = 0, $closure)
        };
    }
    let calls = Calls::new();
    let reply = retrying!(max_retries = 1, async || twice!(1 + 1, || calls.fail(99))).await;
    assert_eq!((reply, clock.sleeps().len()), (Err(10), 9));
}

#[tokio::test(start_paused = true)]
async fn a_future_borrows_mut_self_and_is_send() {
    #[derive(Clone)]
    struct Client {
        retry: Retry<Fault>,
        sent: Cell<u32>,
    }
    impl Client {
        async fn send(&mut self, message: &str) -> Result<usize, Fault> {
            *self.sent.get_mut() += 1;
            if self.sent.get() < 3 { pending().await } else { Ok(message.len()) }
        }

        async fn deliver(&mut self, message: String) -> Result<(usize, u32), Fault> {
            let length =
                retrying!(with = self.retry, timeout_ms = 5, async || self.send(&message).await)
                    .await?;
            let sent = retrying!(|| Some(self.clone().sent.into_inner()));
            Ok((length, sent.unwrap()))
        }
    }
    let mut client = Client { retry: Retry::default(), sent: 0.into() };
    let delivery = tokio::spawn(async move { client.deliver("four".into()).await });
    assert_eq!(delivery.await.unwrap(), Ok((4, 3)));
}

#[sync_and_async]
async fn the_controls_work_as_in_the_attribute(clock: &FakeClock) {
    let (breaker, budget) = (CircuitBreaker::new(3, secs(99)), RetryBudget::new(9, 0.0));
    let (script, mut outcomes, mut policy) = (Script::new([Busy; 9]), Vec::new(), Policy::new());
    for _ in 0..3 {
        let reply = retrying!(
            policy = policy,
            max_elapsed_ms = 2000,
            breaker = breaker,
            budget = budget,
            on_give_up = |event| outcomes.push(event.reason()),
            async || {
                policy = policy.max_retries(9);
                script.play()
            }
        );
        assert!(reply.await.is_err());
    }
    use GiveUpReason::{CircuitOpen, OutOfTime};
    assert_eq!(outcomes, [OutOfTime, CircuitOpen, CircuitOpen]);
    assert_eq!((script.calls.count(), budget.available(), clock.sleeps()), (3, 8, vec![secs(1)]));
    assert_eq!(retrying!(until = |n| *n > 9, async || Ok::<_, Fault>(1)).await, Err(Unmet));
}

#[sync_and_async]
async fn move_releases_what_the_body_names(_: &FakeClock) {
    let (calls, retry, mut retry_count) = (&Calls::new(), Retry::default(), 0);
    let [(first, receiver_1), (second, receiver_2), (third, receiver_3)] =
        [(); 3].map(|()| mpsc::channel());
    let send = move |run| third.send(run).unwrap();
    retrying!(async move || first.send(1)).await.unwrap();
    retrying!(with = &retry, on_retry = |_| retry_count += 1, async move || {
        second.send(2).unwrap();
        send(3);
        calls.fail(1)
    })
    .await
    .unwrap();
    for (receiver, expected) in
        [(receiver_1, vec![1]), (receiver_2, vec![2; 2]), (receiver_3, vec![3; 2])]
    {
        assert_eq!(Vec::from_iter(receiver.try_iter()), expected);
        assert_eq!(receiver.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    }
    assert_eq!(retry_count, 1);
}

#[sync_and_async]
async fn a_move_body_shares_its_copy_with_the_hooks(_: &FakeClock) {
    let (batch_size, mut log) = (100, Vec::new());
    let mut size = batch_size;
    let result = retrying!(
        attempt = attempt,
        on_retry = |_| {
            size /= 2;
            log.push(size);
        },
        on_give_up = |_| log.push(0),
        async move || Err::<(), _>(format!("{size} {}", attempt.number()))
    )
    .await;
    size += 1;
    assert_eq!((result, log, size), (Err("12 4".into()), vec![50, 25, 12, 0], 101));
}

#[tokio::test(start_paused = true)]
async fn a_variable_that_only_a_hook_names_is_not_moved() {
    let mut count = 0;
    retrying!(on_retry = |_| count += 1, || async move { None::<()> }).await;
    assert_eq!(count, 3);

    let retries = Calls::new();
    let futures = (0..2).map(|id| {
        let retries = &retries;
        retrying!(on_retry = |_| _ = retries.next(), async move || Err::<(), u32>(id))
    });
    assert_eq!(futures_util::future::join_all(futures).await, [Err(0), Err(1)]);
    assert_eq!(retries.count(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_move_future_owns_its_settings_and_its_move_hooks() {
    fn is_odd(run: &u32) -> bool {
        run % 2 == 1
    }
    let (retry, calls, retries) = (Retry::default(), Calls::new(), Arc::new(Calls::new()));
    let counter = retries.clone();
    let future = retrying!(
        with = retry,
        when = is_odd,
        breaker_when = |run| !is_odd(run),
        on_retry = move |_| _ = counter.next(),
        async move || calls.fail(9)
    );
    assert_eq!((tokio::spawn(future).await.unwrap(), retries.count()), (Err(2), 1));
}
