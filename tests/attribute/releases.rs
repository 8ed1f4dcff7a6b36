//! What the body may release, and the fixes that `ui/release/release_*` offer for the rest.

use crate::common::*;
use axum::extract::State;
use std::{
    sync::{Arc, Mutex, MutexGuard, mpsc},
    thread,
};

#[sync_and_async]
async fn plain_data_and_locals_may_be_dropped(_: &FakeClock) {
    #[retry]
    async fn forget(text: String, shared: Arc<u8>, calls: &Calls) -> Result<u32, u32> {
        drop(text);
        let shared = Arc::clone(&shared);
        drop(shared);
        calls.fail(1)
    }
    assert_eq!(forget("a".into(), Arc::new(1), &Calls::new()).await, Ok(2));
}

#[sync_and_async]
#[allow(dropping_references, reason = "the spelling under test")]
async fn a_copy_a_reference_or_a_shadowing_binding_of_an_argument_may_be_dropped(_: &FakeClock) {
    #[retry]
    async fn count(shared: Arc<u8>) -> Result<(), usize> {
        drop(shared.clone());
        drop(&shared);
        let mine = shared;
        let mine = Arc::downgrade(&mine);
        let count = mine.strong_count();
        drop(mine);
        Err(count)
    }
    assert_eq!(count(Arc::new(1)).await, Err(2));
}

#[sync_and_async]
async fn a_sender_may_be_borrowed(_: &FakeClock) {
    #[retry]
    async fn report(sender: mpsc::Sender<u32>, calls: &Calls) -> Result<u32, u32> {
        let (run, copy) = (calls.fail(1), sender.clone());
        thread::spawn(move || copy.send(run.unwrap_or(0))).join().unwrap().unwrap();
        run
    }
    let (sender, receiver) = mpsc::channel();
    assert_eq!(report(sender, &Calls::new()).await, Ok(2));
    assert_eq!(Vec::from_iter(receiver), [0, 2]);
}

#[sync_and_async]
async fn clone_lets_a_copy_live_on_until_the_call_ends(_: &FakeClock) {
    #[retry(max_retries = 1, clone(handle, sender, emit))]
    async fn release(
        handle: Arc<()>,
        sender: mpsc::Sender<usize>,
        emit: impl Fn() + Clone,
    ) -> Option<()> {
        let weak = Arc::downgrade(&handle);
        drop((handle, emit));
        thread::spawn(move || sender.send(weak.strong_count())).join().unwrap().unwrap();
        None
    }
    let (sender, receiver) = mpsc::channel();
    release(Arc::new(()), sender, || ()).await;
    assert_eq!(Vec::from_iter(receiver), [1, 1]);
}

#[sync_and_async]
async fn a_release_outside_the_loop_happens(_: &FakeClock) {
    let (sender, receiver) = mpsc::channel();
    let (lock, shared, calls) = (Mutex::new(1), Arc::new(2), Calls::new());
    let guard = lock.lock().unwrap();
    let step = || sender.send(*guard + *shared).is_ok_and(|()| calls.fail(1).is_ok()).then_some(());
    assert_eq!(retrying!(|| step()), Some(()));
    drop((sender, guard));
    assert_eq!((receiver.iter().sum::<u32>(), Arc::into_inner(shared)), (6, Some(2)));
    assert!(lock.try_lock().is_ok());
}

#[sync_and_async]
#[allow(clippy::await_holding_lock, reason = "the shape under test")]
async fn a_guard_may_be_borrowed_or_be_replaced_by_a_reference(_: &FakeClock) {
    #[retry]
    async fn add(read: MutexGuard<'_, u32>, written: &mut u32) -> Option<()> {
        *written += *read;
        None
    }
    let (lock, mut total) = (Mutex::new(2), 0);
    add(lock.lock().unwrap(), &mut total).await;
    assert_eq!((lock.try_lock().is_ok(), total), (true, 8));
}

#[sync_and_async]
async fn a_suffix_makes_no_channel_or_guard(_: &FakeClock) {
    #[derive(Clone)]
    struct AuthGuard(u32);
    struct PaymentReceiver(u32);
    trait EmailSender {}
    impl EmailSender for () {}
    #[retry]
    async fn pay(
        guard: AuthGuard,
        mailer: Arc<dyn EmailSender>,
        receiver: &PaymentReceiver,
    ) -> Result<(), u32> {
        let (guard, _) = std::hint::black_box((guard, mailer));
        Err(guard.0 + receiver.0)
    }
    assert_eq!(pay(AuthGuard(1), Arc::new(()), &PaymentReceiver(2)).await, Err(3));
}

/// The fixes for `ui/release/release_through_*` and `ui/release/release_sender_in_extractor.rs`.
#[sync_and_async]
async fn what_a_pattern_binds_may_be_borrowed_or_cloned(_: &FakeClock) {
    #[derive(Clone)]
    struct Job {
        done: mpsc::Sender<u32>,
    }
    #[retry(max_retries = 1, clone(job, sender))]
    async fn report(
        job: Job,
        State(sender): State<mpsc::Sender<u32>>,
        State((borrowed, name)): State<(mpsc::Sender<u32>, String)>,
        results: Vec<Arc<u32>>,
    ) -> Result<(), String> {
        let Job { done } = job;
        drop(done);
        thread::spawn(move || sender.send(1)).join().unwrap().unwrap();
        for result in &results {
            borrowed.send(**result).unwrap();
        }
        Err(name)
    }
    let (sender, receiver) = mpsc::channel();
    let (job, state) = (Job { done: sender.clone() }, State((sender.clone(), "a".into())));
    assert_eq!(report(job, State(sender), state, vec![Arc::new(2)]).await, Err("a".into()));
    assert_eq!(Vec::from_iter(receiver), [1, 2, 1, 2]);
}
