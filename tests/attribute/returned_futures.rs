//! Functions that return a future, `#[async_trait]` among them. They run on tokio's paused time,
//! which a blocking sleep would not move.

use crate::common::*;
use async_trait::async_trait;
use std::{pin::Pin, sync::Arc};
use tokio::time::Instant;

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

#[tokio::test(start_paused = true)]
async fn each_spelling_retries_inside_the_future() {
    #[retry]
    #[allow(clippy::manual_async_fn, reason = "the shape under test")]
    fn opaque(calls: &Calls, text: String) -> impl Future<Output = Result<String, u32>> + Send {
        async { calls.fail(2).and(Ok(text)) }
    }
    #[retry]
    fn boxed(calls: &Calls) -> Pin<Box<dyn Future<Output = Result<u32, u32>> + Send + '_>> {
        Box::pin(async move { calls.fail(2) })
    }
    #[retry(when = |error| error.is_power_of_two())]
    fn aliased(calls: &Calls) -> BoxFuture<'_, Result<u32, u32>> {
        std::boxed::Box::pin(async move { Ok(calls.fail(2)? + 1) })
    }
    type Reply<'a> = BoxFuture<'a, Option<u32>>;
    #[retry]
    fn any_alias(calls: &Calls) -> Reply<'_> {
        Box::pin(async move { calls.fail(2).ok() })
    }
    let start = Instant::now();
    assert_eq!(opaque(&Calls::new(), "text".into()).await.unwrap(), "text");
    assert_eq!(boxed(&Calls::new()).await, Ok(3));
    assert_eq!(aliased(&Calls::new()).await, Ok(4));
    assert_eq!(any_alias(&Calls::new()).await, Some(3));
    assert_eq!(start.elapsed(), 4 * ms(3100));
}

#[tokio::test(start_paused = true)]
async fn statements_before_the_block_run_once_and_bind_like_arguments() {
    #[retry(keep(kept))]
    fn send(
        items: impl Iterator<Item = u8>,
        name: &str,
        totals: &mut [usize; 2],
    ) -> impl Future<Output = Result<(), (Vec<u8>, String, u8)>> {
        let mut batch: Vec<u8> = items.collect();
        batch.push(9);
        let mut name = name.to_owned();
        name.push('!');
        let (mut kept, mut reset) = (0, 0);
        totals[0] += 1;
        let total = &mut totals[1];
        async move {
            let total = (total,);
            *total.0 += batch.len();
            batch.remove(0);
            kept += 1;
            reset += 10;
            Err((batch, name, kept + reset))
        }
    }
    let mut totals = [0; 2];
    assert_eq!(send(1..3, "a", &mut totals).await, Err((vec![2, 9], "a!".into(), 14)));
    assert_eq!(totals, [1, 12]);
}

#[tokio::test(start_paused = true)]
async fn a_static_future_takes_settings_from_self_and_from_earlier_statements() {
    struct Service {
        retries: u32,
        breaker: Arc<CircuitBreaker>,
    }
    impl Service {
        #[retry(max_retries = self.retries, base_delay_ms = base, breaker = breaker)]
        fn call(&self, request: String) -> BoxFuture<'static, Result<(), Fault>> {
            let (breaker, base) = (self.breaker.clone(), request.len() as u64);
            Box::pin(async move {
                drop(request);
                Err(Fault::Busy)
            })
        }
    }
    let start = Instant::now();
    let call = Service { retries: 1, breaker: Arc::new(CircuitBreaker::new(9, secs(1))) }
        .call("1234".into());
    assert_eq!((tokio::spawn(call).await.unwrap(), start.elapsed()), (Err(Fault::Busy), ms(4)));
}

struct NoClone(u32);

#[async_trait]
trait Model: Send + Sync {
    async fn complete(
        &mut self,
        prompt: String,
        limit: NoClone,
        pair: (u32, &mut u32),
        suffixes: Vec<u8>,
    ) -> Result<usize, Fault>;

    async fn finish(self: Box<Self>, calls: &Calls) -> Result<u32, u32>;

    #[retry(max_retries = 1)]
    async fn ping(&self, calls: &Calls) -> Result<u32, u32> {
        calls.fail(9)
    }
}

#[derive(Clone)]
struct Chat {
    prompts: Vec<String>,
    breaker: Arc<CircuitBreaker>,
}

#[async_trait]
impl Model for Chat {
    #[retry(max_retries = retries, breaker = self.breaker, timeout_ms = 10, when = |_| self.prompts.len() < 9)]
    async fn complete(
        &mut self,
        prompt: String,
        limit: NoClone,
        (retries, runs): (u32, &mut u32),
        mut suffixes: Vec<u8>,
    ) -> Result<usize, Fault> {
        let runs = (runs,);
        *runs.0 += 1;
        self.prompts.push(prompt + &suffixes.pop().unwrap().to_string());
        if *runs.0 < limit.0 { Err(Fault::Busy) } else { Ok(self.prompts.len()) }
    }

    #[retry(clone(self))]
    async fn finish(self: Box<Self>, calls: &Calls) -> Result<u32, u32> {
        drop(self.prompts);
        calls.fail(2)
    }
}

#[tokio::test(start_paused = true)]
async fn async_trait_methods() {
    let mut chat = Chat { prompts: Vec::new(), breaker: Arc::new(CircuitBreaker::new(9, secs(1))) };
    let start = Instant::now();
    assert_eq!(chat.complete("hi".into(), NoClone(3), (2, &mut 0), vec![1, 2]).await, Ok(3));
    assert_eq!((&chat.prompts[..], start.elapsed()), (&["hi2"; 3].map(String::from)[..], ms(3100)));

    let model: Box<dyn Model> = Box::new(chat);
    assert_eq!(model.ping(&Calls::new()).await, Err(2));
    assert_eq!(model.finish(&Calls::new()).await, Ok(3));
}

#[tokio::test(start_paused = true)]
async fn a_binding_that_shadows_an_argument_has_its_own_type() {
    #[retry(max_retries = retries)]
    fn send(
        retries: u32,
        bytes: &mut [u8],
        runs: &mut [u32],
    ) -> impl Future<Output = Result<(), (Vec<u8>, u32)>> {
        let retries = retries + 10;
        let bytes = {
            let mut bytes = bytes.to_vec();
            bytes.reverse();
            bytes
        };
        let runs: &mut u32 = runs.first_mut().unwrap();
        async move {
            let runs = (runs,);
            *runs.0 += 1;
            Err((bytes, retries))
        }
    }
    let mut runs = [0];
    assert_eq!(send(1, &mut [1, 2], &mut runs).await, Err((vec![2, 1], 11)));
    assert_eq!(runs, [2]);
}

#[tokio::test(start_paused = true)]
async fn a_ref_mut_binding_is_restored_only_if_the_future_owns_its_target() {
    #[retry]
    fn borrowed(pair: &mut (u8, u8)) -> impl Future<Output = Result<(), u8>> {
        let (ref mut total, _) = *pair;
        async move {
            *total += 1;
            Err(*total)
        }
    }
    #[async_trait]
    trait Owner {
        #[retry]
        async fn owned((ref mut total, _): (u8, u8)) -> Result<(), u8> {
            *total += 1;
            Err(*total)
        }
    }
    impl Owner for () {}
    assert_eq!((borrowed(&mut (0, 0)).await, <()>::owned((0, 0)).await), (Err(4), Err(1)));
}

#[tokio::test(start_paused = true)]
async fn a_future_may_end_in_boxed() {
    use futures_util::{FutureExt, future::LocalBoxFuture};
    #[retry]
    fn shared(calls: &Calls) -> BoxFuture<'_, Result<u32, u32>> {
        async move { calls.fail(2) }.boxed()
    }
    #[retry]
    fn local(calls: &Calls) -> LocalBoxFuture<'_, Result<u32, u32>> {
        let failures = if calls.count() == 0 { 1 } else { 9 };
        async move { calls.fail(failures) }.boxed_local()
    }
    assert_eq!((shared(&Calls::new()).await, local(&Calls::new()).await), (Ok(3), Ok(2)));
}

#[tokio::test(start_paused = true)]
async fn a_tower_service_that_was_made_ready_is_the_one_called() {
    use tower::{Service, ServiceExt, limit::ConcurrencyLimit};
    #[retry]
    fn call<S>(service: &mut S, request: String) -> BoxFuture<'static, Result<usize, S::Error>>
    where
        S: Service<String, Response = usize, Future: Send> + Clone + Send + 'static,
    {
        let clone = service.clone();
        let mut inner = std::mem::replace(service, clone);
        Box::pin(async move { inner.call(request).await })
    }
    // It panics if it is called without being ready.
    let length = tower::service_fn(async |text: String| Ok::<_, ()>(text.len()));
    let mut service = ConcurrencyLimit::new(length, 1);
    assert_eq!(call(service.ready().await.unwrap(), "four".into()).await, Ok(4));
}

#[tokio::test(start_paused = true)]
async fn a_datagram_fills_the_capacity_that_was_passed() {
    #[retry]
    async fn receive(
        socket: &tokio::net::UdpSocket,
        mut buffer: Vec<u8>,
    ) -> std::io::Result<usize> {
        socket.recv_buf(&mut buffer).await
    }
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    socket.connect(socket.local_addr().unwrap()).await.unwrap();
    socket.send(&[0; 1200]).await.unwrap();
    assert_eq!(receive(&socket, Vec::with_capacity(1500)).await.unwrap(), 1200);
}
