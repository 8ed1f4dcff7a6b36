//! Each binding has its own backup, and the hooks see it as it was passed.

use crate::common::*;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

#[sync_and_async]
#[allow(clippy::duplicate_underscore_argument, reason = "the spelling under test")]
async fn similar_names_have_separate_backups(_: &FakeClock) {
    struct User {
        name: String,
    }
    #[retry]
    async fn advance(mut offset: u32, mut _offset: u32, calls: &Calls) -> Option<[u32; 2]> {
        offset += 1;
        _offset += 1;
        calls.fail(1).ok().map(|_| [offset, _offset])
    }
    #[retry]
    async fn list(user: User, user_: User, calls: &Calls) -> Option<[String; 2]> {
        let names = [user.name, user_.name];
        calls.fail(1).ok().map(|_| names)
    }
    assert_eq!(advance(10, 20, &Calls::new()).await, Some([11, 21]));
    let [first, second] = ["a", "b"].map(|name| User { name: name.into() });
    assert_eq!(list(first, second, &Calls::new()).await.unwrap(), ["a", "b"]);
}

#[sync_and_async]
async fn one_spelling_from_two_macros_has_two_backups(_: &FakeClock) {
    macro_rules! define {
        ($name:ident) => {
            #[retry]
            async fn advance(mut offset: u32, mut $name: u32, calls: &Calls) -> Option<[u32; 2]> {
                offset += 1;
                $name += 1;
                calls.fail(1).ok().map(|_| [offset, $name])
            }
        };
    }
    define!(offset);
    assert_eq!(advance(10, 20, &Calls::new()).await, Some([11, 21]));
}

/// The fix for `ui/capture/keep_ambiguous.rs` and `ui/capture/let_does_not_shadow.rs`.
#[tokio::test(start_paused = true)]
async fn a_renamed_binding_from_another_macro_is_restored() {
    macro_rules! define {
        ($name:ident) => {
            #[retry(keep(count))]
            fn add(mut count: u32, mut $name: u32) -> impl Future<Output = Result<(), [u32; 2]>> {
                let step = 1;
                async move {
                    count += step;
                    $name += step;
                    Err([count, $name])
                }
            }
        };
    }
    define!(other);
    assert_eq!(add(0, 0).await, Err([4, 1]));
}

#[sync_and_async]
async fn on_retry_runs_after_the_restore(_: &FakeClock) {
    #[derive(Clone, Default)]
    struct Pool {
        host_index: usize,
        is_dirty: bool,
    }
    impl Pool {
        #[retry(max_retries = 2, clone(self), on_retry = |_| {
            assert!(!self.is_dirty);
            self.host_index += 1;
        })]
        async fn connect(&mut self, hosts: &Log<usize>) -> Option<()> {
            hosts.push(self.host_index);
            self.is_dirty = true;
            None
        }
    }
    let (mut pool, hosts) = (Pool::default(), Log::new());
    pool.connect(&hosts).await;
    // No retry follows the last attempt, so its write persists.
    assert_eq!((hosts.take(), pool.is_dirty), (vec![0, 1, 2], true));
}

#[sync_and_async]
async fn on_retry_writes_to_an_owned_argument(_: &FakeClock) {
    #[retry(max_retries = 2, with = retry, on_retry = |_| path.push('r'))]
    async fn open(retry: &Retry<String>, mut path: String) -> Result<(), String> {
        path.push('b');
        Err(path)
    }
    assert_eq!(open(&Retry::default(), String::new()).await, Err("rrb".into()));
}

#[sync_and_async]
#[allow(clippy::arc_with_non_send_sync, reason = "the spelling under test")]
async fn a_reassigned_callable_is_restored(_: &FakeClock) {
    type Handler = Arc<dyn Fn() -> u32>;
    fn wrap(inner: Handler) -> Handler {
        Arc::new(move || inner() + 1)
    }
    fn wrap_in_place(handler: &mut Handler) {
        *handler = wrap(handler.clone());
    }
    #[retry]
    async fn run(
        mut assigned: Arc<dyn Fn() -> u32>,
        mut borrowed: Arc<dyn Fn() -> u32>,
        (mut aliased, mut replaced): (Handler, Handler),
        mut taken: Option<impl FnMut() -> u32 + Clone>,
    ) -> Result<(), [u32; 5]> {
        assigned = wrap(assigned);
        wrap_in_place(&mut borrowed);
        aliased = wrap(aliased.clone());
        let wrapped = wrap(replaced.clone());
        _ = std::mem::replace(&mut replaced, wrapped);
        Err([assigned(), borrowed(), aliased(), replaced(), taken.take().map_or(0, |mut op| op())])
    }
    let zero: Handler = Arc::new(|| 0);
    let result = run(zero.clone(), zero.clone(), (zero.clone(), zero), Some(|| 1)).await;
    assert_eq!(result, Err([1; 5]));
}

struct Request<'a> {
    name: Option<String>,
    _guard: MutexGuard<'a, ()>,
}

#[tokio::test(start_paused = true)]
async fn a_returned_future_captures_only_the_fields_that_it_names() {
    #[retry]
    fn from_parameter(request: Request<'_>) -> impl Future<Output = Option<usize>> {
        async move { request.name.map(|name| name.len()).filter(|_| CALLS.fail(1).is_ok()) }
    }
    #[retry]
    fn from_let(lock: &Mutex<()>) -> impl Future<Output = Option<usize>> {
        let request = Request { name: Some("abc".into()), _guard: lock.lock().unwrap() };
        async move { request.name.map(|name| name.len()) }
    }
    #[retry(keep(request))]
    fn kept(request: Request<'_>) -> impl Future<Output = Option<usize>> {
        async move { request.name.as_ref().map(String::len) }
    }
    static CALLS: Calls = Calls::new();
    let lock = Mutex::new(());
    let lock_request = || Request { name: Some("abc".into()), _guard: lock.try_lock().unwrap() };
    let futures = (from_parameter(lock_request()), kept(lock_request()), from_let(&lock));
    assert!(lock.try_lock().is_ok());
    assert_eq!(tokio::join!(futures.0, futures.1, futures.2), (Some(3), Some(3), Some(3)));
}

/// The fix for `ui/release/future_would_hold_more.rs`.
#[tokio::test(start_paused = true)]
async fn a_field_that_is_bound_before_the_future_is_restored_alone() {
    struct Job {
        count: u32,
        _done: mpsc::Sender<()>,
    }
    #[retry]
    fn run(job: Job) -> impl Future<Output = Result<(), u32>> {
        let mut count = job.count;
        async move {
            count += 1;
            Err(count)
        }
    }
    let (_done, receiver) = mpsc::channel();
    let future = run(Job { count: 0, _done });
    assert_eq!(receiver.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    assert_eq!(future.await, Err(1));
}
