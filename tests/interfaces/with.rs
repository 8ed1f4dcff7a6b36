//! `Retry` and `with`.

use crate::common::{Fault::*, GiveUpReason as Reason, *};
use std::{
    future::pending,
    pin::Pin,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

type Reply = Result<u32, Fault>;

const QUICK: Policy = Policy::new().base_delay(ms(10)).jitter(Jitter::None);

/// Every part is set, and the hooks write to the log.
fn full(
    breaker: &Arc<CircuitBreaker>,
    budget: &Arc<RetryBudget>,
) -> (Retry<Fault>, Arc<Log<String>>) {
    let log = Arc::new(Log::new());
    let (retries, outcomes) = (log.clone(), log.clone());
    let retry = Retry::<Fault>::new(QUICK.max_retries(9).max_elapsed(secs(60)))
        .when(Fault::is_transient)
        .retry_after(Fault::get_retry_after)
        .delay(|event| (event.error() != Some(&Status(410))).then(|| event.delay() + ms(1)))
        .breaker(breaker.clone())
        .breaker_when(|error| matches!(error, Status(500..) | Timeout))
        .budget(budget.clone())
        .on_retry(move |event| retries.push(format!("{:?}", event.delay())))
        .on_give_up(move |event| outcomes.push(format!("{:?}", event.reason())));
    (retry, log)
}

fn controls() -> (Arc<CircuitBreaker>, Arc<RetryBudget>) {
    (CircuitBreaker::new(2, secs(30)).into(), RetryBudget::new(4, 1.0).into())
}

#[sync_and_async]
async fn every_part_takes_effect_through_every_interface(_: &FakeClock) {
    #[retry(with = retry)]
    async fn annotated(retry: &Retry<Fault>, script: &Script) -> Reply {
        script.play()
    }
    let cases: [(&[Fault], Reply, &str, u32); 7] = [
        (&[Busy, RetryAfter(secs(5))], Ok(3), "11ms 5s", 3),
        (&[Fatal], Err(Fatal), "NotRetryable", 4),
        (&[Status(410)], Err(Status(410)), "Stopped", 4),
        (&[RetryAfter(secs(60))], Err(RetryAfter(secs(60))), "OutOfTime", 4),
        (&[Status(503); 2], Err(Status(503)), "11ms CircuitOpen", 3),
        (&[Busy; 5], Err(Busy), "11ms 21ms 41ms 81ms BudgetEmpty", 0),
        (&[], Ok(1), "", 4),
    ];
    for (faults, expected, context, tokens) in cases {
        for interface in 0..3 {
            let ((breaker, budget), script) = (controls(), Script::new(faults));
            let (retry, log) = full(&breaker, &budget);
            let reply = match interface {
                0 => annotated(&retry, &script).await,
                1 => retrying!(with = retry, async || script.play()).await,
                _ => retry.run(|| script.play()),
            };
            assert_eq!(
                (reply, &*log.take().join(" "), budget.available()),
                (expected, context, tokens)
            );
        }
    }
}

#[sync_and_async]
async fn it_may_be_a_static_a_field_a_value_or_an_arc(clock: &FakeClock) {
    static SHARED: LazyLock<Retry<Fault>> = LazyLock::new(|| Retry::new(QUICK.max_retries(1)));
    struct Client(Retry<Fault>, Vec<u32>);
    impl Client {
        fn note(&mut self, attempt: u32) {
            self.1.push(attempt);
        }

        #[retry(with = self.0, on_retry = |event| self.note(event.attempt()))]
        async fn field(&mut self) -> Reply {
            self.note(0);
            Err(Busy)
        }
    }
    #[retry(with = SHARED)]
    async fn fixed() -> Reply {
        Err(Busy)
    }
    #[retry(with = retry)]
    async fn pointer(retry: Arc<Retry<Fault>>) -> Reply {
        Err(Busy)
    }
    let mut client = Client(SHARED.clone(), Vec::new());
    let replies = [client.field().await, fixed().await, pointer(Arc::new(SHARED.clone())).await];
    assert_eq!(
        (replies, client.1, clock.sleeps()),
        ([Err(Busy); 3], vec![0, 1, 0], vec![ms(10); 3])
    );
}

#[sync_and_async]
async fn an_argument_beside_it_narrows_adds_or_replaces(clock: &FakeClock) {
    #[retry(with = retry, on = Fault::Fatal | Fault::Busy, max_retries = 2, delay = |event| event.delay(), budget = own.1)]
    async fn filter(
        retry: &Retry<Fault>,
        own: &(CircuitBreaker, RetryBudget),
        script: &Script,
    ) -> Reply {
        script.play()
    }
    #[retry(with = retry, policy = Policy::new(), breaker = own.0, breaker_error = Fatal, on_give_up = |_| ())]
    async fn guarded(retry: &Retry<Fault>, own: &(CircuitBreaker, RetryBudget)) -> Reply {
        Err(Status(503))
    }
    let ((breaker, budget), own) =
        (controls(), (CircuitBreaker::new(2, secs(9)), RetryBudget::new(9, 0.0)));
    let (retry, log) = full(&breaker, &budget);
    assert_eq!(filter(&retry, &own, &Script::new([Busy; 9])).await, Err(Busy));
    for fault in [Fatal, Status(400)] {
        assert_eq!(filter(&retry, &own, &Script::new([fault])).await, Err(fault));
    }
    assert_eq!((budget.available(), own.1.available()), (4, 7));

    assert_eq!(
        [guarded(&retry, &own).await, guarded(&retry, &own).await],
        [Err(Status(503)), Err(Fatal)]
    );
    assert_eq!((breaker.state(), own.0.state()), (CircuitState::Closed, CircuitState::Open));
    assert_eq!(
        log.take().join(" "),
        "10ms 20ms Exhausted NotRetryable NotRetryable 1.001s CircuitOpen CircuitOpen"
    );
    assert_eq!(clock.sleeps(), [10, 20, 1001].map(ms));
}

#[test]
fn filters_narrow_and_only_or_when_widens() {
    let below = |limit| move |error: &u32| *error < limit;
    let retried = |retry: &Retry<u32>| {
        let runs = |error| {
            let calls = Calls::new();
            _ = FakeClock::new().run(|| retry.run(|| calls.fail(1).map_err(|_| error)));
            calls.count()
        };
        Vec::from_iter((0..6).filter(|error| runs(*error) == 2))
    };
    let narrow = Retry::new(QUICK).when(below(2)).when(below(4));
    assert_eq!(retried(&narrow.clone().or_when(|error| *error > 3)), [0, 1, 4, 5]);
    assert_eq!(retried(&narrow.clone().or_when(|error| *error > 3).when(below(5))), [0, 1, 4]);
    assert_eq!(retried(&narrow.clone().policy(QUICK.max_retries(1))), [0, 1]);
    assert_eq!(retried(&narrow.policy(QUICK.max_retries(0))), [0; 0]);
    assert_eq!(retried(&Retry::new(QUICK).or_when(below(1))).len(), 6);
}

#[sync_and_async]
async fn every_hook_runs_in_the_order_in_which_it_was_added(_: &FakeClock) {
    #[retry(with = retry, on_retry = |_| log.push("c"), on_give_up = |_| log.push("C"))]
    async fn fail(retry: &Retry<Fault>, log: &Log<&'static str>) -> Reply {
        Err(Busy)
    }
    let (mut retry, log) = (Retry::new(QUICK.max_retries(1)), Arc::new(Log::new()));
    for (retrying, ending) in [("a", "A"), ("b", "B")] {
        let (one, other) = (log.clone(), log.clone());
        retry = retry.on_retry(move |_| one.push(retrying)).on_give_up(move |_| other.push(ending));
    }
    assert_eq!((fail(&retry, &log).await, log.take().concat()), (Err(Busy), "abcABC".into()));
}

#[sync_and_async]
async fn it_is_evaluated_once_for_each_call_and_a_breaker_for_each_attempt(_: &FakeClock) {
    fn counted<'a, T>(shared: &'a T, uses: &Calls) -> &'a T {
        uses.next();
        shared
    }
    #[retry(with = counted(retry, &uses[0]), breaker = counted(breaker, &uses[1]), on_retry = |_| ())]
    async fn fail(retry: &Retry<Fault>, breaker: &CircuitBreaker, uses: &[Calls; 2]) -> Reply {
        Err(Busy)
    }
    let uses = [Calls::new(), Calls::new()];
    fail(&Retry::default(), &CircuitBreaker::new(9, secs(1)), &uses).await.unwrap_err();
    assert_eq!(uses.map(|uses| uses.count()), [1, 4]);
}

#[test]
fn breaker_else_serves_an_error_type_of_another_crate() {
    let retry = Retry::<u16>::default().breaker_else(CircuitBreaker::new(1, Duration::MAX), || 503);
    assert_eq!([retry.run(|| Err(500)), retry.run(|| Ok(()))], [Err(500), Err(503)]);
}

#[derive(Debug, PartialEq)]
enum AppError {
    Service(Fault),
    Disk,
    Slow,
}

impl From<Fault> for AppError {
    fn from(fault: Fault) -> Self {
        Self::Service(fault)
    }
}

#[tokio::test(start_paused = true)]
async fn for_error_shares_every_part() {
    #[retry(with = retry, timeout_ms = 50, timeout_error = AppError::Slow)]
    async fn hang(retry: &Retry<AppError>) -> Result<(), AppError> {
        pending().await
    }
    let (breaker, budget) = controls();
    let (inner, log) = full(&breaker, &budget);
    let retry = inner.for_error(|error: &AppError| match error {
        AppError::Service(fault) => Some(fault),
        _ => None,
    });
    let script = Script::new([Busy, RetryAfter(secs(5)), Status(410)]);
    assert_eq!(retry.run_async(|| async { Ok(script.play()?) }).await, Err(Status(410).into()));
    for _ in 0..2 {
        assert_eq!(retry.run(|| Err::<(), _>(AppError::Disk)), Err(AppError::Disk));
    }
    assert_eq!(log.take().join(" "), "11ms 5s Stopped NotRetryable NotRetryable");
    assert_eq!((budget.available(), breaker.state()), (2, CircuitState::Closed));

    let replies = [hang(&retry).await, hang(&retry).await, hang(&retry).await];
    assert_eq!(replies, [AppError::Slow, AppError::Slow, Rejected.into()].map(Err));
    assert_eq!(inner.run(|| Ok(1)), Err(Rejected));
}

#[test]
fn clones_share_the_breaker_and_nothing_is_required_of_the_error() {
    fn is_shareable(_: &(impl Clone + Send + Sync + std::fmt::Debug)) {}
    struct Opaque(#[expect(dead_code, reason = "it is neither `Send` nor `Sync`")] std::rc::Rc<()>);
    is_shareable(&Retry::<Opaque>::default().when(|_| true).budget(RetryBudget::new(1, 0.0)));

    let retry = Retry::<Fault>::default().breaker(CircuitBreaker::new(1, Duration::MAX));
    assert_eq!(retry.clone().run(|| Reply::Err(Busy)), Err(Busy));
    assert_eq!(retry.run(|| Ok(1)), Err(Rejected));
    assert!(format!("{retry:?}").contains("breaker: Some(Open)"));
}

#[test]
fn a_body_may_replace_its_own_configuration() {
    #[retry(with = retry, max_retries = 0)]
    fn reload(retry: &mut Retry<Fault>) -> Reply {
        *retry = Retry::default();
        Err(Busy)
    }
    let breaker = Arc::new(CircuitBreaker::new(1, Duration::MAX));
    assert_eq!(reload(&mut Retry::default().breaker(breaker.clone())), Err(Busy));
    assert_eq!(breaker.state(), CircuitState::Open);
}

#[test]
fn so_may_a_hook_or_a_closure_that_takes_self_and_the_call_keeps_the_old_one() {
    struct Client(Retry<Fault>);
    impl Client {
        #[retry(with = self.0, on_retry = |_| self.0 = Retry::new(QUICK.max_retries(1)))]
        fn in_a_hook(&mut self, calls: &Calls) -> Reply {
            calls.fail(99).map_err(|_| Busy)
        }

        #[retry(with = self.0)]
        fn in_a_closure(&mut self, calls: &Calls) -> Reply {
            let mut reload = move || self.0 = Retry::default();
            reload();
            calls.fail(99).map_err(|_| Busy)
        }
    }
    let (mut client, calls) = (Client(Retry::default()), [Calls::new(), Calls::new()]);
    _ = FakeClock::new().run(|| (client.in_a_hook(&calls[0]), client.in_a_closure(&calls[1])));
    assert_eq!(calls.map(|calls| calls.count()), [4, 2]);
}

#[tokio::test(start_paused = true)]
async fn it_works_beside_a_timeout_in_spawned_and_static_futures() {
    struct Client(Retry<Fault>, std::cell::Cell<u32>);
    impl Client {
        #[retry(with = self.0, timeout_ms = 50, last_error = last)]
        async fn hang_once(&mut self) -> Reply {
            self.1.set(self.1.get() + 1);
            if last == Some(Timeout) { Ok(self.1.get()) } else { pending().await }
        }

        #[retry(with = self.0, timeout_ms = 50)]
        fn detached(&self) -> Pin<Box<dyn Future<Output = Reply> + Send>> {
            Box::pin(async { pending().await })
        }
    }
    let (breaker, budget) = controls();
    let (retry, log) = full(&breaker, &budget);
    let mut client = Client(retry.clone(), 0.into());
    let detached = client.detached();
    assert_eq!(tokio::spawn(async move { client.hang_once().await }).await.unwrap(), Ok(2));
    assert_eq!(tokio::spawn(detached).await.unwrap(), Err(Timeout));
    let refused = tokio::spawn(async move { retry.run_async(|| async { Ok(1) }).await });
    assert_eq!(refused.await.unwrap(), Err(Rejected));
    assert_eq!(log.take().join(" "), "11ms 11ms CircuitOpen CircuitOpen");
}

struct Api {
    retry: Retry<Fault>,
    has_token: AtomicBool,
    requests: Calls,
}

macro_rules! methods {
    ($($name:ident)*) => {$(
        #[retry(with = self.retry)]
        async fn $name(&self) -> Reply {
            self.request().await
        }
    )*};
}

impl Api {
    methods!(user users repository repositories issue issues search settings);

    /// A rejected request fetches a token for the next one.
    async fn request(&self) -> Reply {
        let has_token = self.has_token.load(SeqCst);
        tokio::time::sleep(ms(5)).await;
        self.has_token.store(true, SeqCst);
        if has_token { Ok(self.requests.next()) } else { Err(Status(401)) }
    }
}

#[tokio::test(start_paused = true)]
async fn eight_calls_that_meet_one_expired_token_all_succeed() {
    let (breaker, outcomes) =
        (Arc::new(CircuitBreaker::new(5, secs(30))), Arc::new(Log::<Reason>::new()));
    let seen = outcomes.clone();
    let retry = Retry::<Fault>::new(QUICK)
        .breaker(breaker.clone())
        .breaker_when(|error| matches!(error, Status(500..)))
        .on_give_up(move |event| seen.push(event.reason()));
    let api = Api { retry, has_token: false.into(), requests: Calls::new() };
    let replies = tokio::try_join!(
        api.user(),
        api.users(),
        api.repository(),
        api.repositories(),
        api.issue(),
        api.issues(),
        api.search(),
        api.settings()
    );
    assert!(replies.is_ok());
    assert_eq!(
        (api.requests.count(), breaker.state(), outcomes.take()),
        (8, CircuitState::Closed, vec![])
    );
}

#[sync_and_async]
async fn name_is_evaluated_once(_: &FakeClock) {
    #[retry(with = retry, name = { evaluations.next(); "fail" }, on_retry = |event| assert_eq!(event.name(), "fail"))]
    async fn fail(retry: &Retry<Fault>, evaluations: &Calls) -> Reply {
        Err(Busy)
    }
    let (retry, evaluations) =
        (Retry::default().breaker(CircuitBreaker::new(9, secs(1))), Calls::new());
    assert_eq!((fail(&retry, &evaluations).await, evaluations.count()), (Err(Busy), 1));
}

#[test]
fn a_retry_shares_a_static_breaker_and_budget() {
    static BREAKER: CircuitBreaker = CircuitBreaker::new(2, secs(99));
    static BUDGET: RetryBudget = RetryBudget::new(5, 0.0);
    let retry = Retry::new(Policy::new().base_delay(ms(0))).breaker(&BREAKER).budget(&BUDGET);
    assert_eq!(retry.run(|| Err::<(), _>(Busy)), Err(Busy));
    assert_eq!((BREAKER.state(), BUDGET.available()), (CircuitState::Open, 4));
    assert_eq!(Retry::default().breaker_else(&BREAKER, || 7).run(|| Ok(())), Err(7));
}
