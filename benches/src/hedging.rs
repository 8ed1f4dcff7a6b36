//! Tail latency and extra requests under hedging, on tokio's paused time.

use crate::{Outcome, table_header};
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use retry_core::{Retry, RetryBudget, TimedOut};
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::time::{Instant, sleep};
use tower::{Layer, Service, ServiceExt, hedge, service_fn};

/// The 95th percentile, at which tower hedges by itself.
const DELAY: Duration = Duration::from_millis(25);
const READ_COUNT: usize = 3000;
const READ_INTERVAL: Duration = Duration::from_millis(10);

/// Takes 15 to 25 ms, or 1 s for a share of the requests.
struct Backend {
    slow_share: f64,
    random: fastrand::Rng,
    request_count: usize,
}

type SharedBackend = Arc<Mutex<Backend>>;
type Reader = Box<dyn FnMut() -> BoxFuture<'static, bool>>;

async fn read(backend: SharedBackend) -> Result<(), TimedOut> {
    let millis = {
        let mut backend = backend.lock().expect("no read panics");
        backend.request_count += 1;
        if backend.random.f64() < backend.slow_share { 1000 } else { backend.random.u64(15..=25) }
    };
    sleep(Duration::from_millis(millis)).await;
    Ok(())
}

#[derive(Clone)]
struct AlwaysHedge;

impl hedge::Policy<SharedBackend> for AlwaysHedge {
    fn clone_request(&self, request: &SharedBackend) -> Option<SharedBackend> {
        Some(request.clone())
    }

    fn can_retry(&self, _: &SharedBackend) -> bool {
        true
    }
}

fn create_our_reader(backend: SharedBackend) -> Reader {
    let retry = Retry::default().budget(RetryBudget::new(10, 0.1));
    Box::new(move || {
        let (retry, backend) = (retry.clone(), backend.clone());
        Box::pin(async move { retry.run_hedged(DELAY, || read(backend.clone())).await.is_ok() })
    })
}

/// It takes no delay, and hedges at a percentile of the latencies in the period before.
fn create_tower_reader(backend: SharedBackend) -> Reader {
    let mut service =
        hedge::Hedge::new(service_fn(read), AlwaysHedge, 100, 0.95, Duration::from_secs(5));
    Box::new(move || {
        let ready_service =
            service.ready().now_or_never().and_then(Result::ok).expect("it is always ready");
        Box::pin(ready_service.call(backend.clone()).map(|result| result.is_ok()))
    })
}

fn create_resilience_reader(backend: SharedBackend) -> Reader {
    let service = tower_resilience_hedge::HedgeLayer::new(DELAY).layer(service_fn(read));
    Box::new(move || {
        Box::pin(service.clone().oneshot(backend.clone()).map(|result| result.is_ok()))
    })
}

/// Returns the sorted latencies in milliseconds, and the extra requests in percent.
async fn measure(create_reader: fn(SharedBackend) -> Reader, slow_share: f64) -> (Vec<u128>, f64) {
    let backend =
        Backend { slow_share: 0.01, random: fastrand::Rng::with_seed(1), request_count: 0 };
    let backend = Arc::new(Mutex::new(backend));
    let mut reader = create_reader(backend.clone());
    let mut run_reads = async || {
        let mut tasks = Vec::new();
        for _ in 0..READ_COUNT {
            let start = Instant::now();
            tasks.push(tokio::spawn(
                reader().map(move |is_ok| is_ok.then(|| start.elapsed().as_millis())),
            ));
            sleep(READ_INTERVAL).await;
        }
        let latencies =
            stream::iter(tasks).then(async |task| task.await.ok().flatten().expect("a success"));
        latencies.collect::<Vec<_>>().await
    };
    // This fills tower's histogram.
    run_reads().await;
    *backend.lock().expect("no read panics") =
        Backend { slow_share, random: fastrand::Rng::with_seed(2), request_count: 0 };
    let mut latencies = run_reads().await;
    latencies.sort_unstable();
    let extra_count = backend.lock().expect("no read panics").request_count - READ_COUNT;
    (latencies, 100.0 * extra_count as f64 / READ_COUNT as f64)
}

pub fn report() -> Outcome {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    table_header(&[
        "hedging",
        "p99.5, ms",
        "p99.9, ms",
        "extra requests",
        "extra requests when all are slow",
    ]);
    for (name, create_reader) in [
        (
            "none",
            (|backend| {
                Box::new(move || Box::pin(read(backend.clone()).map(|result| result.is_ok())))
            }) as fn(SharedBackend) -> Reader,
        ),
        ("`run_hedged`", create_our_reader),
        ("tower", create_tower_reader),
        ("tower-resilience", create_resilience_reader),
    ] {
        let [(latencies, extra), (_, extra_when_slow)] =
            [0.01, 1.0].map(|share| runtime.block_on(measure(create_reader, share)));
        let [p995, p999] = [995, 999].map(|rank| latencies[READ_COUNT * rank / 1000]);
        println!("| {name} | {p995} | {p999} | {extra:.1}% | {extra_when_slow:.1}% |");
    }
    Ok(())
}
