//! Arguments that give up a field, or a part that a pattern binds.

use crate::common::*;
use std::{fmt::Display, sync::Arc};

struct NoClone;

impl NoClone {
    #[allow(clippy::wrong_self_convention, reason = "the spelling under test")]
    fn into_text(&self) -> String {
        "text".into()
    }
}

fn send(text: String) -> Result<(), String> {
    Err(text)
}

#[tokio::test(start_paused = true)]
async fn fields_move_inside_macro_calls() {
    struct Request {
        a: String,
        b: String,
        _lock: NoClone,
    }
    async fn send(text: String, sent: &Log<String>) -> Result<(), ()> {
        sent.push(text);
        Ok(())
    }
    impl Request {
        #[retry(max_retries = 1)]
        async fn listed(self) -> Result<(), Vec<String>> {
            Err(vec![self.b])
        }
    }
    #[retry(max_retries = 1)]
    async fn joined(request: Request, other: String, sent: &Log<String>) -> Result<(), ()> {
        tokio::try_join!(send(request.a, sent), send(request.b, sent))?;
        tokio::select! { reply = send(other, sent) => reply.and(Err(())) }
    }
    let (request, sent) = (|| Request { a: "a".into(), b: "b".into(), _lock: NoClone }, Log::new());
    assert_eq!(joined(request(), "c".into(), &sent).await, Err(()));
    assert_eq!(sent.take().concat(), "abcabc");
    assert_eq!(request().listed().await, Err(vec!["b".into()]));
}

#[sync_and_async]
async fn a_match_may_move_a_part_or_only_copy_one(_: &FakeClock) {
    #[derive(Clone)]
    enum Host {
        Tcp(String),
        Port(u16),
    }
    enum Mode {
        Fixed(u16, NoClone),
    }
    struct Config {
        host: Host,
        mode: Mode,
    }
    struct Guard(Config);
    impl std::ops::Deref for Guard {
        type Target = Config;

        fn deref(&self) -> &Config {
            &self.0
        }
    }
    #[retry]
    async fn connect(host: Host, config: Config, guard: Guard, mode: Mode) -> Result<(), String> {
        let (Host::Tcp(name), Mode::Fixed(port, _)) = (host.clone(), &mode) else { panic!() };
        let Mode::Fixed(first, _) = mode;
        let Mode::Fixed(second, _) = config.mode;
        let Host::Port(third) = guard.host else { panic!() };
        let Host::Tcp(other) = config.host else { panic!() };
        match host {
            Host::Tcp(same) => {
                send(name + &same + &other + &(port + first + second + third).to_string())
            }
            Host::Port(_) => Ok(()),
        }
    }
    let config = |host| Config { host, mode: Mode::Fixed(2, NoClone) };
    let (a, b) = (Host::Tcp("a".into()), Host::Tcp("b".into()));
    let reply = connect(a, config(b), Guard(config(Host::Port(4))), Mode::Fixed(1, NoClone)).await;
    assert_eq!(reply, Err("aab8".into()));
}

#[sync_and_async]
async fn fields_coerce_reborrow_and_lie_behind_pointers(_: &FakeClock) {
    struct Job<'a> {
        name: &'a String,
        format_error: Arc<u8>,
        runs: &'a mut u32,
        limits: Arc<(u32,)>,
        _lock: NoClone,
    }
    fn run(
        name: &str,
        format_error: Arc<dyn Display>,
        runs: &mut u32,
        limit: u32,
    ) -> Result<(), String> {
        *runs += 1;
        Err(format!("{name} {format_error} {runs} {limit}"))
    }
    impl Job<'_> {
        fn check(&self) {}

        #[retry]
        async fn fields_alone(self) -> Result<(), String> {
            run(self.name, self.format_error, self.runs, self.limits.0)
        }

        #[retry]
        async fn beside_a_borrow_of_the_whole(self) -> Result<(), String> {
            let name = || self.name;
            self.check();
            run(name(), self.format_error.clone(), self.runs, self.limits.0)
        }
    }
    let (name, mut runs) = ("job".to_owned(), 0);
    macro_rules! job {
        () => {
            Job {
                name: &name,
                format_error: Arc::new(1),
                runs: &mut runs,
                limits: Arc::new((9,)),
                _lock: NoClone,
            }
        };
    }
    assert_eq!(job!().fields_alone().await, Err("job 1 4 9".into()));
    assert_eq!(job!().beside_a_borrow_of_the_whole().await, Err("job 1 8 9".into()));
}

#[sync_and_async]
async fn an_owner_may_be_borrowed_or_taken_apart(_: &FakeClock) {
    #[derive(Clone, Debug)]
    struct Letter {
        body: String,
        inner: (String, u8),
    }
    struct Parcel {
        body: String,
        _lock: NoClone,
    }
    #[retry]
    async fn in_a_macro(letter: Letter) -> Result<(), Vec<String>> {
        let format_error = format!("{letter:?}")[..6].to_owned();
        Err(vec![format_error, letter.body])
    }
    #[retry]
    async fn below_a_borrowed_field(letter: Letter) -> Result<(), String> {
        assert_eq!(letter.inner, ("inner".into(), 1));
        send(letter.inner.0)
    }
    #[retry]
    async fn destructured(parcel: Parcel) -> Result<(), String> {
        let Parcel { body, .. } = parcel;
        send(body)
    }
    let letter = Letter { body: "body".into(), inner: ("inner".into(), 1) };
    assert_eq!(in_a_macro(letter.clone()).await, Err(vec!["Letter".into(), "body".into()]));
    assert_eq!(below_a_borrowed_field(letter).await, Err("inner".into()));
    assert_eq!(destructured(Parcel { body: "a".into(), _lock: NoClone }).await, Err("a".into()));
}

#[sync_and_async]
async fn fields_and_parameters_may_be_configured_away(_: &FakeClock) {
    struct Setup {
        #[cfg(any())]
        cache: String,
        name: String,
    }
    #[retry]
    async fn connect(
        Setup {
            #[cfg(any())]
            cache,
            name,
        }: Setup,
        other: Setup,
        #[cfg_attr(test, cfg(any()))] mut gone: Missing,
    ) -> Result<(), String> {
        #[cfg(any())]
        send(cache + gone + other.cache)?;
        send(name + &other.name)
    }
    let setup = || Setup { name: "a".into() };
    assert_eq!(connect(setup(), setup()).await, Err("aa".into()));
}

#[sync_and_async]
async fn the_attribute_sees_what_the_body_has_moved(_: &FakeClock) {
    static OPEN: CircuitBreaker = CircuitBreaker::new(2, Duration::MAX);
    #[retry(when = |error| *error == pair.0, breaker = OPEN, breaker_error = pair.0.clone(),
            or_else = |error, _| Err(error + &pair.0))]
    async fn call(pair: (String, NoClone)) -> Result<(), String> {
        send(pair.0)
    }
    assert_eq!(call(("a".into(), NoClone)).await, Err("aa".into()));
}

#[sync_and_async]
async fn fields_move_out_of_a_box(_: &FakeClock) {
    #[derive(Clone)]
    struct Request(String);
    #[derive(Clone)]
    struct Outer(Box<Request>);
    #[retry(clone(outer))]
    #[allow(clippy::boxed_local, reason = "the shape under test")]
    async fn join(boxed: Box<Request>, outer: Outer) -> Result<(), String> {
        send(boxed.0 + &String::from_iter([outer.0.0]))
    }
    let request = |text: &str| Box::new(Request(text.into()));
    assert_eq!(join(request("a"), Outer(request("b"))).await, Err("ab".into()));
}

#[derive(Clone, Debug)]
struct State {
    quota: Option<u32>,
}

struct Context<'a> {
    state: &'a mut State,
    runs: &'a mut u32,
}

#[sync_and_async]
async fn a_write_through_a_field_that_is_also_read_is_not_lost(_: &FakeClock) {
    #[retry]
    async fn spend(context: Context<'_>, calls: &Calls) -> Result<Option<u32>, u32> {
        let before = context.state.quota;
        if let Some(ref mut left) = context.state.quota {
            *left -= 1;
        }
        calls.fail(1).map(|_| before)
    }
    #[retry]
    async fn shadowed(state: State) -> Result<(), Option<u32>> {
        let _shown = format!("{state:?}");
        let mut state = State { quota: state.quota };
        if let Some(ref mut left) = state.quota {
            *left -= 1;
        }
        Err(state.quota)
    }
    #[retry]
    async fn in_a_pattern(&mut State { ref mut quota }: &mut State) -> Option<()> {
        *quota = quota.map(|left| left - 1);
        None
    }
    let mut state = State { quota: Some(9) };
    let reply = spend(Context { state: &mut state, runs: &mut 0 }, &Calls::new()).await;
    assert_eq!((reply, state.quota), (Ok(Some(8)), Some(7)));
    assert_eq!(shadowed(state.clone()).await, Err(Some(6)));
    assert_eq!((in_a_pattern(&mut state).await, state.quota), (None, Some(3)));
}

#[sync_and_async]
async fn a_method_of_a_deep_field_may_have_a_consuming_name(_: &FakeClock) {
    struct Job<'a>(&'a mut (NoClone,));
    #[retry]
    async fn show(job: Job<'_>) -> Result<(), String> {
        send(job.0.0.into_text())
    }
    assert_eq!(show(Job(&mut (NoClone,))).await, Err("text".into()));
}

#[sync_and_async]
async fn a_unique_field_is_reborrowed_in_a_closure_beside_its_owner(_: &FakeClock) {
    fn check(_: &Context<'_>) -> Option<()> {
        Some(())
    }
    fn bump(runs: &mut u32) -> Option<()> {
        *runs += 1;
        (*runs == 2).then_some(())
    }
    #[retry]
    async fn count(context: Context<'_>) -> Option<()> {
        check(&context).and_then(|()| bump(context.runs))
    }
    let (mut state, mut runs) = (State { quota: None }, 0);
    assert_eq!((count(Context { state: &mut state, runs: &mut runs }).await, runs), (Some(()), 2));
}

#[sync_and_async]
async fn a_shadowing_binding_may_have_a_field_of_the_same_name(_: &FakeClock) {
    #[derive(Clone, Debug)]
    struct Request {
        body: String,
    }
    struct Body(String);
    struct Wire {
        body: Body,
    }
    #[retry]
    async fn post(request: Request) -> Result<(), String> {
        let _shown = format!("{request:?}");
        let request = Wire { body: Body(request.body) };
        let Body(text) = { request.body };
        send(text)
    }
    assert_eq!(post(Request { body: "a".into() }).await, Err("a".into()));
}
