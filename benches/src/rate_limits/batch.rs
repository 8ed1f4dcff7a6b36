//! One batch of calls through one kind of client.

use super::{
    scenarios::Scenario,
    server::{Rejection, Server},
};
use crate::inputs::{create_production_policy, create_production_retry};
use futures_util::{FutureExt, future::LocalBoxFuture};
use retry_core::{Retry, http::Layer};
use std::{cell::Cell, convert::Infallible, rc::Rc, sync::Arc, time::Duration};
use tokio::task::{JoinSet, LocalSet};
use tower::{Layer as _, ServiceExt, service_fn};

/// Makes a call with the given seed, and returns whether it succeeded.
pub type Client = Rc<dyn Fn(u64) -> LocalBoxFuture<'static, bool>>;

pub type ClientFactory = fn(Arc<Server>) -> Client;

pub struct Record {
    pub failed_count: u32,
    pub seconds: f64,
    pub server: Arc<Server>,
}

impl Record {
    pub fn count_rejected(&self) -> usize {
        self.server.lock().requests.iter().filter(|(_, is_accepted)| !is_accepted).count()
    }
}

pub fn run_batch(scenario: &Scenario, create_client: ClientFactory) -> Record {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().expect("a runtime");
    LocalSet::new().block_on(&runtime, async {
        let server = Server::new(&scenario.settings, scenario.seed);
        let clients =
            Vec::from_iter((0..scenario.client_count).map(|_| create_client(server.clone())));
        let (remaining, mut workers) = (Rc::new(Cell::new(scenario.call_count)), JoinSet::new());
        for client in clients.into_iter().cycle().take(scenario.worker_count as usize) {
            let remaining = remaining.clone();
            workers.spawn_local(async move {
                let mut failed_count = 0;
                while remaining.get() > 0 {
                    let index = remaining.replace(remaining.get() - 1);
                    failed_count += u32::from(!client(index.into()).await);
                }
                failed_count
            });
        }
        let failed_count = workers.join_all().await.into_iter().sum();
        Record { failed_count, seconds: server.get_elapsed(), server }
    })
}

/// It knows when the server will accept a request, so its duration is the least possible.
pub fn create_ideal_client(server: Arc<Server>) -> Client {
    let queue = Rc::new(tokio::sync::Mutex::new(()));
    Rc::new(move |_| {
        let (server, queue) = (server.clone(), queue.clone());
        Box::pin(async move {
            let head = queue.lock().await;
            while let Err(seconds) = server.try_accept() {
                tokio::time::sleep(Duration::from_secs_f64(seconds.max(1e-6))).await;
            }
            drop(head);
            server.respond().await;
            true
        })
    })
}

pub fn create_throttled_client(server: Arc<Server>) -> Client {
    create_layer_client(server, true)
}

pub fn create_backoff_client(server: Arc<Server>) -> Client {
    create_layer_client(server, false)
}

/// The README's `Retry`, with or without its throttle.
fn create_layer_client(server: Arc<Server>, has_throttle: bool) -> Client {
    let policy = create_production_policy();
    let retry = create_production_retry(Retry::http(policy), has_throttle);
    let service = service_fn(move |_| {
        server.clone().handle().map(|result| Ok::<_, Infallible>(create_response(result)))
    });
    let service = Layer::new(retry).layer(service);
    Rc::new(move |seed| {
        let mut request = http::Request::new(String::new());
        request.extensions_mut().insert(policy.seed(seed));
        let response = service.clone().oneshot(request);
        Box::pin(async { response.await.is_ok_and(|response| response.status().is_success()) })
    })
}

pub fn create_response(result: Result<(), Rejection>) -> http::Response<String> {
    let response = http::Response::builder();
    let response = match result {
        Ok(()) => response,
        Err(Rejection(None)) => response.status(429),
        Err(Rejection(Some(seconds))) => response.status(429).header("retry-after", seconds),
    };
    response.body(String::new()).expect("a valid response")
}
