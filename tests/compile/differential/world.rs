//! Part of the generated program: the types that its functions take, and the comparison.

pub use std::{fmt::Debug, pin::Pin, sync::Arc};

use std::{
    cell::{Cell, RefCell},
    task::{Context, Poll, Waker},
};

pub type Reply = Result<String, ()>;

#[derive(Clone, Debug, Default)]
pub struct Inner {
    pub tag: Option<u32>,
    pub body: String,
}

#[derive(Clone, Debug, Default)]
pub struct Req {
    pub tag: Option<u32>,
    pub body: String,
    pub inner: Inner,
    pub boxed: Box<Inner>,
    pub shared: Arc<Inner>,
}

/// Like an extractor of axum.
#[derive(Clone, Debug)]
pub struct State<T>(pub T);

/// Not `Clone`.
#[derive(Debug, Default)]
pub struct Lock(pub String);

#[derive(Debug, Default)]
pub struct Wire {
    pub tag: Option<u32>,
    pub body: String,
    pub inner: Inner,
    pub lock: Lock,
}

#[derive(Debug)]
pub struct Ctx<'a> {
    pub state: &'a mut Req,
    pub runs: &'a mut u32,
    pub body: String,
}

/// A change that shows in `Debug`.
pub trait Bump {
    fn bump(&mut self);
}

macro_rules! bump {
    ($($ty:ty: |$value:ident| $change:expr;)*) => {$(
        impl Bump for $ty {
            fn bump(&mut self) {
                let $value = self;
                $change;
            }
        }
    )*};
}

bump! {
    u32: |value| *value += 1;
    [u32]: |value| value[0] ^= 5;
    String: |value| value.push('+');
    Option<u32>: |value| *value = Some(value.unwrap_or(0) + 1);
    Inner: |value| value.body.bump();
    Lock: |value| value.0.bump();
    Req: |value| value.tag.bump();
    Wire: |value| value.tag.bump();
    Ctx<'_>: |value| value.runs.bump();
}

pub fn bump(value: &mut (impl Bump + ?Sized)) {
    value.bump();
}

/// A trait whose impl for a reference does something else.
pub trait Named: Debug {
    fn name(&self) -> &'static str {
        "default"
    }
}

impl Named for Inner {
    fn name(&self) -> &'static str {
        "override"
    }
}

impl<T: Named> Named for &T {}

pub fn name_of(value: impl Named) -> &'static str {
    value.name()
}

/// What the caller lends to one argument, and looks at afterwards.
#[derive(Clone, Debug)]
pub struct Store {
    pub req: Req,
    pub runs: u32,
    pub list: [u32; 2],
}

pub fn req() -> Req {
    let inner = |body: &str| Inner { tag: Some(2), body: body.into() };
    let (boxed, shared) = (inner("boxed").into(), inner("shared").into());
    Req { tag: Some(1), body: "req".into(), inner: inner("inner"), boxed, shared }
}

pub fn wire() -> Wire {
    Wire { tag: Some(3), body: "wire".into(), inner: req().inner, lock: Lock("lock".into()) }
}

/// All that a function has been seen to do.
#[derive(Debug, Default)]
pub struct Trace {
    seen: RefCell<Vec<String>>,
    must_fail: Cell<bool>,
    has_failed: Cell<bool>,
}

impl Trace {
    pub fn see(&self, value: &impl Debug) {
        self.seen.borrow_mut().push(format!("{value:?}"));
    }

    pub fn take(&self, value: impl Debug) {
        self.see(&value);
    }

    pub fn step(&self) -> Result<(), ()> {
        let fails = self.must_fail.take();
        self.has_failed.set(self.has_failed.get() || fails);
        if fails { Err(()) } else { Ok(()) }
    }

    pub fn is_retry(&self) -> bool {
        self.has_failed.get()
    }
}

pub fn block_on(future: impl Future<Output = Reply>) -> Reply {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(reply) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return reply;
        }
    }
}

/// Calls a function with fresh owned arguments, and with borrows of the stores.
pub type Caller = fn(&mut [Store; 3], &Trace) -> Reply;

/// Prints one line. The stores at `rewound` are those of the arguments in `clone`. If something
/// `is_kept` by `keep`, no plain call stands for the second attempt, and only the first counts.
/// A plain function that `has_loop` retries by itself.
pub fn compare(plain: Caller, annotated: Caller, restored: &[usize], is_kept: bool, has_loop: bool) {
    let record_trace = |call: Caller, must_fail: bool, is_plain: bool| {
        let fresh = Store { req: req(), runs: 0, list: [1, 2] };
        let mut stores = [(); 3].map(|()| fresh.clone());
        let trace = Trace { must_fail: must_fail.into(), ..Trace::default() };
        let mut reply = call(&mut stores, &trace);
        if is_plain && must_fail && !has_loop {
            restored.iter().for_each(|index| stores[*index] = fresh.clone());
            reply = call(&mut stores, &trace);
        }
        format!("{reply:?} {trace:?} {stores:?}")
    };
    for must_fail in [false, !is_kept] {
        let expected = record_trace(plain, must_fail, true);
        let found = std::panic::catch_unwind(|| record_trace(annotated, must_fail, false));
        if found.as_ref().ok() != Some(&expected) {
            return println!("with a failure: {must_fail}; expected {expected}; found {found:?}");
        }
    }
    println!("same");
}
