//! Function arguments across attempts.

use crate::common::*;
use std::{
    fmt::Debug,
    io::{self, Read},
    ops::RangeTo,
    pin::Pin,
    sync::Arc,
};

#[derive(Debug, PartialEq, PartialOrd)]
struct NoClone(u32);

fn consume<T>(_: T) {}

#[sync_and_async]
async fn a_drained_vec_is_full_again(_: &FakeClock) {
    #[retry]
    async fn send(
        mut batch: Vec<u32>,
        mut offset: usize,
        mut rest: &str,
        sent: &Log<String>,
    ) -> Option<()> {
        offset += 1;
        rest = &rest[1..];
        sent.push(format!("{:?} {offset} {rest}", batch.drain(1..).as_slice()));
        None
    }
    let sent = Log::new();
    send(vec![1, 2, 3], 0, "abc", &sent).await;
    assert_eq!(sent.take(), ["[2, 3] 1 bc"; 4]);
}

/// Compiling is most of the proof: a missed move is a compile error.
macro_rules! each_use {
    ($module:ident, $x:ident: $ty:ty = $value:expr; $($name:ident $body:block)*) => {
        mod $module {
            use super::*;
            $(
                #[sync_and_async]
                #[allow(warnings, clippy::all, reason = "each body is the least that shows one use")]
                async fn $name(_: &FakeClock) {
                    #[retry]
                    async fn subject($x: $ty, calls: &Calls) -> Result<u32, u32> {
                        $body;
                        calls.fail(2)
                    }
                    assert_eq!(subject($value, &Calls::new()).await, Ok(3));
                }
            )*
        }
    };
}

each_use! { visible_moves_are_cloned, x: String = "text".into();
    call { consume(x) }
    parenthesized { consume((x)) }
    method_argument { Vec::new().push(x) }
    into_call { x.into_bytes() }
    try_into_call { let _: Result<Box<str>, _> = x.try_into(); }
    binding { let y = x; }
    tail { x }
    aggregate { ([Some(x)], 1) }
    struct_field { std::ops::RangeTo { end: x } }
    left_operand { x + "!" }
    assigned { let y; y = x; }
    move_closure { move || x.len() }
    move_format_capture { move || format!("{{{x:?}") }
    inner_closure { || consume(x) }
    vec_macro { vec![x; 2] }
    nested_in_macro { format!("{}{y:?}", 1, y = consume(x)) }
    matched_whole { match x { y if y.is_empty() => {} _ => {} } }
    match_guard { match 1 { 1 if { consume(x); true } => {} _ => {} } }
    shadowing_initializer { let x = consume(x); }
    after_a_shadowing_block { { let x = 1; } consume(x) }
    after_a_shadowing_closure { |x: u8| x; consume(x) }
    after_a_move_closure { move || 1; consume(x) }
    else_of_if_let { if let Some(x) = None::<u8> {} else { consume(x) } }
    else_of_let { let Some(x) = Some(1) else { consume(x); panic!() }; }
    next_arm { match Some(1) { Some(x) => {} None => consume(x) } }
    after_while_let { while let Some(x) = None::<u8> {} consume(x) }
    index { [0][{ consume(x); 0 }] }
}

each_use! { moves_out_of_an_option_are_cloned, x: Option<String> = Some("text".into());
    for_loop { for x in x {} }
    if_let { if let Some(text) = x {} }
    let_else { let Some(text) = x else { panic!() }; }
    unwrap { x.unwrap_or_default() }
}

#[derive(Debug, PartialEq)]
struct Request {
    id: u32,
    body: (String,),
    lock: NoClone,
    list: Vec<u8>,
    spare: Option<NoClone>,
}

impl std::ops::Deref for Request {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.id
    }
}

each_use! { borrows_need_no_clone, x: Request = Request { id: 1, body: ("text".into(),), lock: NoClone(1), list: vec![1], spare: None };
    reference { consume(&x); consume(&(x.lock)); consume(&raw const x) }
    method { x.list.len(); x.eq(&x); x.lock.0.into_float() }
    copied_field { consume(x.id); x.id + x.lock.0 }
    moved_field { consume(x.body.0); x.list.into_iter() }
    deref { consume(*x) }
    comparison { x == x && x.lock <= x.lock && x.lock != x.lock }
    indexed { x.list[0] }
    formatted { format!("{x:?} {:?} {y:?}", x, y = x); assert_eq!(x, x) }
    odd_macro_syntax { tracing::info!(?x, id = x.id); serde_json::json!({ "id": x.id }) }
    macro_list { macro_rules! peek { ([$e:expr]) => { &$e } } peek!([x]) }
    matches_pattern { matches!(Some(x.id), Some(x)) }
    matched_by_reference { let ref y = x; let _ = x; if let Some(ref lock) = x.spare {} match x.spare { None => {} _ => {} } }
    matched_copy { match x { Request { id, .. } => id } }
    closure { || x.list.len() }
    move_closure_with_escapes { x.id; move || format!("{{x}} {}", "{x y}") }
    shadowed { let x = x.id; consume(x) }
    shadowed_by_patterns { x.id; |x: u8| x; for x in [1] { x; } if let [(x, _)] = [(1, 2)] { x; } match 1 { x @ 0 | x => x } }
    shadowed_by_struct_pattern { let NoClone { 0: x } = NoClone(x.id); let &(x) = &x; x }
    nested_item { x.id; fn inner(x: u8) -> u8 { x } }
}

each_use! { borrows_of_an_array_need_no_clone, x: [NoClone; 1] = [NoClone(1)];
    indexed { x[0].0 }
    ordered { x < x }
}

each_use! { moves_of_a_field_are_cloned, x: (String,) = ("text".into(),);
    move_closure { move || x.0 }
}

each_use! { calls_of_a_boxed_fn_need_no_clone, x: Box<dyn Fn()> = Box::new(|| ());
    called { x() }
}

each_use! { an_optional_reference_is_shared, x: Option<&mut u8> = None;
    method { x.is_some() }
}

trait IntoFloat: Sized {
    fn into_float(self) {}
}

impl IntoFloat for u32 {}

struct Counted<'a>(&'a Calls);

impl Clone for Counted<'_> {
    fn clone(&self) -> Self {
        self.0.next();
        Self(self.0)
    }
}

impl Counted<'_> {
    fn finish(self) {}
}

#[sync_and_async]
async fn only_what_is_moved_is_cloned_and_once_per_attempt(_: &FakeClock) {
    #[retry(clone(hidden))]
    async fn send(
        (moved, borrowed): (Counted<'_>, Counted<'_>),
        hidden: Counted<'_>,
    ) -> Option<()> {
        consume((moved, &borrowed));
        hidden.finish();
        None
    }
    let clones = [(); 3].map(|()| Calls::new());
    send((Counted(&clones[0]), Counted(&clones[1])), Counted(&clones[2])).await;
    assert_eq!(clones.map(|clones| clones.count()), [4, 0, 4]);
}

#[sync_and_async]
async fn each_binding_of_a_pattern_is_handled_on_its_own(_: &FakeClock) {
    #[retry]
    async fn send(
        RangeTo { end }: RangeTo<String>,
        (.., last): (u8, u8, String),
        &mut count: &mut usize,
        nested: (&mut (u32, (u32, u32)),),
    ) -> Result<(), (String, String, usize)> {
        nested.0.0 += 1;
        let (step, ref mut total) = nested.0.1;
        *total += step;
        Err((end, last, count))
    }
    let mut runs = (0, (2, 0));
    let reply = send(.."a".into(), (1, 2, "b".into()), &mut 7, (&mut runs,)).await;
    assert_eq!((reply, runs), (Err(("a".into(), "b".into(), 7)), (4, (2, 8))));
}

#[sync_and_async]
async fn keep_shares_one_value(_: &FakeClock) {
    #[retry(keep(total, cursor))]
    async fn count(mut total: NoClone, mut cursor: &mut [u8]) -> Result<(), (u32, usize)> {
        total.0 += 1;
        cursor = &mut std::mem::take(&mut cursor)[1..];
        Err((total.0, cursor.len()))
    }
    assert_eq!(count(NoClone(0), &mut [0; 10]).await, Err((4, 6)));
}

#[sync_and_async]
async fn unique_references_are_reborrowed(_: &FakeClock) {
    #[retry]
    async fn fill(
        plain: &mut Vec<u32>,
        mut cursor: &mut [u8],
        pinned: Pin<&mut u8>,
        (part, _): (&mut u8, u8),
        (inner,): &mut (u8,),
    ) -> Option<()> {
        let moved = (plain, part, inner);
        moved.0.push(1);
        *moved.1 += 1;
        *moved.2 += 1;
        cursor = &mut cursor[1..];
        cursor[0] += 1;
        *pinned.get_mut() += 1;
        None
    }
    let (mut plain, mut cursor, mut pinned, mut part, mut inner) = (Vec::new(), [0; 3], 0, 0, (0,));
    fill(&mut plain, &mut cursor, Pin::new(&mut pinned), (&mut part, 0), &mut inner).await;
    assert_eq!((plain.len(), cursor, pinned, part, inner), (4, [0, 4, 0], 4, 4, (4,)));
}

#[sync_and_async]
#[allow(clippy::toplevel_ref_arg, reason = "the spelling under test")]
async fn ref_bindings_of_an_owned_argument_is_restored(_: &FakeClock) {
    #[retry]
    async fn grow(
        ref mut items: Vec<u8>,
        ref other: NoClone,
        &(mut count): &u32,
    ) -> Result<(), (usize, u32)> {
        items.push(1);
        count += 1;
        consume(other);
        Err((items.len(), count))
    }
    assert_eq!(grow(Vec::new(), NoClone(0), &0).await, Err((1, 1)));
}

#[derive(Clone, Debug, Default)]
struct Client {
    sent: Vec<String>,
}

#[sync_and_async]
async fn mut_self_persists_beside_a_consumed_string(_: &FakeClock) {
    struct Chat(Client);
    impl Chat {
        #[retry]
        async fn send(&mut self, prompt: String) -> Option<usize> {
            self.0.sent.push(prompt);
            (self.0.sent.len() == 3).then_some(3)
        }

        #[retry]
        async fn spelling(&mut self) -> Option<&'static str> {
            Some(stringify!(self))
        }

        #[retry]
        async fn hand_over(&mut self) -> Option<()> {
            let this = self;
            this.0.sent.pop();
            None
        }
    }
    let mut chat = Chat(Client::default());
    assert_eq!(chat.send("hi".into()).await, Some(3));
    assert_eq!(chat.0.sent, ["hi"; 3]);
    assert_eq!(chat.spelling().await, Some("self"));
    assert_eq!((chat.hand_over().await, chat.0.sent.len()), (None, 0));
}

#[sync_and_async]
async fn consumed_self_is_restored(_: &FakeClock) {
    #[derive(Clone, Debug, PartialEq)]
    struct Job(u32);
    impl Job {
        #[retry(when = |_| self.0 == 0)]
        async fn run(mut self, calls: &Calls) -> Result<(Self, String), u32> {
            use std::fmt::{self};
            struct Inner;
            impl fmt::Display for Inner {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    self::consume(self);
                    f.write_str("inner")
                }
            }
            fn directly_before_self() {}
            self.0 += 1;
            directly_before_self();
            calls.fail(2)?;
            self::consume(());
            let text = format!("{self:?} {self:?} {{self}} {Inner}") + "{self}";
            Ok((self, text))
        }

        #[retry]
        async fn share(self: Arc<Self>, calls: &Calls) -> Result<u32, u32> {
            consume(self);
            calls.fail(2)
        }

        #[retry(when = |_| self.0 < 9)]
        async fn advance(self: Pin<&mut Self>) -> Result<(), ()> {
            self.get_mut().0 += 3;
            Err(())
        }
    }
    assert_eq!(
        Job(0).run(&Calls::new()).await,
        Ok((Job(1), "Job(1) Job(1) {self} inner{self}".into()))
    );
    assert_eq!(Arc::new(Job(0)).share(&Calls::new()).await, Ok(3));
    let mut job = Job(0);
    assert_eq!((Pin::new(&mut job).advance().await, job), (Err(()), Job(9)));
}

#[sync_and_async]
async fn a_builder_that_is_not_clone_gives_up_its_fields(_: &FakeClock) {
    struct Upload(String, NoClone);
    impl Upload {
        #[retry]
        async fn send(self, sent: &Log<String>) -> Result<(), u32> {
            sent.push(self.0);
            Err(self.1.0)
        }
    }
    let sent = Log::new();
    assert_eq!(Upload("body".into(), NoClone(7)).send(&sent).await, Err(7));
    assert_eq!(sent.take(), ["body"; 4]);
}

#[sync_and_async]
async fn streams_are_kept_cloned_or_reopened(_: &FakeClock) {
    #[retry(keep(source))]
    async fn kept(source: &mut impl Read) -> Result<(), u8> {
        let mut byte = [0];
        source.read_exact(&mut byte).unwrap();
        Err(byte[0])
    }
    #[retry]
    async fn cloned<I: Iterator<Item = u8> + Clone, T>(
        _tag: T,
        mut items: I,
        _first: I::Item,
    ) -> Result<(), u8> {
        Err(items.next().unwrap())
    }
    #[retry]
    async fn reopened<R, F>(open: F) -> Result<(), String>
    where
        R: Read,
        F: Fn() -> R,
    {
        Err(io::read_to_string(open()).unwrap())
    }
    assert_eq!(kept(&mut &[1, 2, 3, 4, 5][..]).await, Err(4));
    assert_eq!(cloned((), 1..9, 0).await, Err(1));
    assert_eq!(reopened(|| &b"whole"[..]).await, Err("whole".into()));
}

#[derive(Clone)]
struct Noisy<'a>(&'static str, &'a Log<&'static str>);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.push(self.0);
    }
}

#[sync_and_async]
async fn arguments_drop_in_the_usual_order(_: &FakeClock) {
    async fn plain(
        a: Noisy<'_>,
        _: Noisy<'_>,
        (_c, _): (Noisy<'_>, Noisy<'_>),
        _e: Noisy<'_>,
    ) -> Option<()> {
        let _local = Noisy("local", a.1);
        Some(())
    }
    #[retry]
    async fn retried(
        a: Noisy<'_>,
        _: Noisy<'_>,
        (_c, _): (Noisy<'_>, Noisy<'_>),
        _e: Noisy<'_>,
    ) -> Option<()> {
        let _local = Noisy("local", a.1);
        Some(())
    }
    let log = Log::new();
    let create_noisy = |name| Noisy(name, &log);
    plain(
        create_noisy("a"),
        create_noisy("b"),
        (create_noisy("c"), create_noisy("d")),
        create_noisy("e"),
    )
    .await;
    let expected = log.take();
    retried(
        create_noisy("a"),
        create_noisy("b"),
        (create_noisy("c"), create_noisy("d")),
        create_noisy("e"),
    )
    .await;
    assert_eq!(log.take(), expected);
}

#[tokio::test(start_paused = true)]
async fn cloned_and_reborrowed_arguments_need_not_be_sync() {
    use std::cell::Cell;
    #[retry(clone(owned))]
    async fn read(owned: Cell<u32>, unique: &mut Cell<u32>) -> Result<(), impl Debug + use<>> {
        tokio::task::yield_now().await;
        Err(owned.get() + unique.get())
    }
    let call = tokio::spawn(async { format!("{:?}", read(Cell::new(1), &mut Cell::new(2)).await) });
    assert_eq!(call.await.unwrap(), "Err(3)");
}

#[tokio::test(start_paused = true)]
async fn kept_arguments_need_not_be_sync() {
    struct Counter(std::cell::Cell<u32>, Policy);
    impl Counter {
        #[retry(keep(self))]
        async fn peek(self) -> Option<(self::NoClone,)> {
            tokio::task::yield_now().await;
            Some((NoClone(self.0.get()),))
        }

        #[retry(keep(self, label), policy = self.1)]
        async fn count(self, label: impl ToString + Send) -> Result<(), String> {
            tokio::task::yield_now().await;
            self.0.set(self.0.get() + 1);
            Err(label.to_string().repeat(self.0.get() as usize))
        }
    }
    let call = tokio::spawn(Counter(0.into(), Policy::new()).count('x'));
    assert_eq!(call.await.unwrap(), Err("xxxx".into()));
    assert_eq!(
        tokio::spawn(Counter(7.into(), Policy::new()).peek()).await.unwrap(),
        Some((NoClone(7),))
    );
}

#[test]
fn a_sync_method_that_only_reads_mut_self_may_return_a_borrow() {
    struct Name(String);
    impl Name {
        #[retry]
        fn get(&mut self) -> Option<&str> {
            Some(&self.0)
        }
    }
    assert_eq!(Name("name".into()).get(), Some("name"));
}
