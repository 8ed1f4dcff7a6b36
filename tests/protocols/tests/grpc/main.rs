//! The manual's gRPC recipe, against a real tonic server on loopback.

mod recipe;

use futures_lite::{StreamExt, stream};
use protocols::{Entry, Position, journal_server};
use recipe::Journal;
use retry_core::testing::FakeClock;
use std::{
    collections::VecDeque,
    net::TcpListener,
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::sync::Notify;
use tonic::{
    Code, Request, Response, Status,
    transport::{Endpoint, Server, server::TcpIncoming},
};

const DEADLINE: Duration = Duration::from_secs(60);

enum Step {
    Fail(Status),
    Hang,
    /// The server dies during this call, or after two entries of a stream, and another one starts.
    Kill,
}

/// Plays the steps, and then answers.
#[derive(Default)]
struct Script {
    steps: Mutex<VecDeque<Step>>,
    timeouts: Mutex<Vec<String>>,
    kill: Notify,
}

struct Service(Arc<Script>);

#[tonic::async_trait]
impl journal_server::Journal for Service {
    type FollowStream = stream::Boxed<Result<Entry, Status>>;

    async fn get(&self, request: Request<Position>) -> Result<Response<Entry>, Status> {
        let timeout = request.metadata().get("grpc-timeout").unwrap().to_str().unwrap();
        self.0.timeouts.lock().unwrap().push(timeout.into());
        let step = self.0.steps.lock().unwrap().pop_front();
        match step {
            None => return Ok(Response::new(Entry { index: request.get_ref().index })),
            Some(Step::Fail(status)) => return Err(status),
            Some(Step::Hang) => {}
            Some(Step::Kill) => self.0.kill.notify_one(),
        }
        std::future::pending().await
    }

    async fn follow(
        &self,
        request: Request<Position>,
    ) -> Result<Response<Self::FollowStream>, Status> {
        let entries = stream::iter(request.get_ref().index..9).map(|index| Ok(Entry { index }));
        let (step, script) = (self.0.steps.lock().unwrap().pop_front(), self.0.clone());
        let kill = stream::once_future(async move {
            tokio::time::sleep(Duration::from_millis(50)).await;
            script.kill.notify_one();
            std::future::pending().await
        });
        Ok(Response::new(if step.is_some() {
            entries.take(2).chain(kill).boxed()
        } else {
            entries.boxed()
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Disconnect {
    Fin,
    Reset,
    /// Before the tonic server starts, an HTTP/2 server takes one request and sends an error in a GOAWAY.
    GoAway,
}

/// Dropping the runtime kills the server.
#[tokio::main(flavor = "current_thread")]
async fn serve(listener: TcpListener, script: Arc<Script>, disconnect: Disconnect) {
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    if disconnect == Disconnect::GoAway {
        let mut connection =
            h2::server::handshake(listener.accept().await.unwrap().0).await.unwrap();
        let _request = connection.accept().await;
        connection.abrupt_shutdown(h2::Reason::INTERNAL_ERROR);
        while connection.accept().await.is_some_and(|request| request.is_ok()) {}
    }
    let incoming = TcpIncoming::from(listener).inspect(|connection| {
        if let (Ok(connection), Disconnect::Reset) = (connection, disconnect) {
            connection.set_zero_linger().unwrap();
        }
    });
    let service = journal_server::JournalServer::new(Service(script.clone()));
    tokio::select! {
        result = Server::builder().serve_with_incoming(service, incoming) => result.unwrap(),
        () = script.kill.notified() => {}
    }
}

fn start(steps: impl IntoIterator<Item = Step>, disconnect: Disconnect) -> (Journal, Arc<Script>) {
    let script = Arc::new(Script { steps: VecDeque::from_iter(steps).into(), ..Script::default() });
    let (listener, served) = (TcpListener::bind("127.0.0.1:0").unwrap(), script.clone());
    listener.set_nonblocking(true).unwrap();
    let endpoint = Endpoint::new(format!("http://{}", listener.local_addr().unwrap())).unwrap();
    std::thread::spawn(move || {
        loop {
            serve(listener.try_clone().unwrap(), served.clone(), disconnect);
        }
    });
    (Journal::new(endpoint.connect_lazy()), script)
}

fn start_failing(statuses: impl IntoIterator<Item = Status>) -> (Journal, Arc<Script>) {
    start(statuses.into_iter().map(Step::Fail), Disconnect::Fin)
}

fn create_pushback(millis: &str) -> Status {
    let mut status = Status::unavailable("busy");
    status.metadata_mut().insert("grpc-retry-pushback-ms", millis.parse().unwrap());
    status
}

#[test]
fn the_manual_shows_what_is_tested() {
    let recipe = include_str!("recipe.rs").replace("protocols::", "proto::");
    assert!(include_str!("../../../../docs/grpc.md").contains(&recipe));
}

#[tokio::test]
async fn a_call_follows_the_pushback_under_one_deadline() {
    let (journal, script) =
        start_failing([create_pushback("7000"), Status::resource_exhausted("slow down")]);
    let clock = FakeClock::new();
    assert_eq!(clock.run_async(journal.get(2, DEADLINE)).await.unwrap().index, 2);
    let delays = Vec::from_iter(clock.sleeps().iter().map(Duration::as_millis));
    assert!(matches!(delays[..], [7000, 1000..=2000]), "{delays:?}");
    assert_eq!(script.timeouts.lock().unwrap()[..2], ["60000000u", "53000000u"]);
}

#[tokio::test]
async fn a_server_that_hangs_ends_the_call_at_its_deadline() {
    let (journal, script) = start([Step::Fail(create_pushback("1")), Step::Hang], Disconnect::Fin);
    let status = journal.get(2, Duration::from_secs(1)).await.unwrap_err();
    // tonic's own timer, which reports `Cancelled`, expires at the same moment.
    assert!(matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled), "{status:?}");
    assert_eq!(script.timeouts.lock().unwrap().len(), 2);
}

#[tokio::test]
async fn other_codes_and_an_invalid_pushback_end_the_call() {
    let pushbacks = ["-1", "soon", "60000"].map(create_pushback);
    for status in [Status::internal("bug"), Status::unknown("panic")].into_iter().chain(pushbacks) {
        let error = start_failing([status.clone()]).0.get(2, DEADLINE).await.unwrap_err();
        assert_eq!((error.code(), error.message()), (status.code(), status.message()));
    }
}

#[tokio::test]
async fn a_connection_that_is_lost_during_a_call_is_retried() {
    for disconnect in [Disconnect::Fin, Disconnect::Reset, Disconnect::GoAway] {
        let kill = (disconnect != Disconnect::GoAway).then_some(Step::Kill);
        let ((journal, _), clock) = (start(kill, disconnect), FakeClock::new());
        assert_eq!(clock.run_async(journal.get(2, DEADLINE)).await.unwrap().index, 2);
        assert!(!clock.sleeps().is_empty(), "{disconnect:?}");
    }
}

#[tokio::test]
async fn a_stream_resumes_after_each_kill() {
    for disconnect in [Disconnect::Fin, Disconnect::Reset] {
        let ((journal, _), clock) =
            (start([Step::Kill, Step::Kill, Step::Kill], disconnect), FakeClock::new());
        let indices = journal.follow(1).map(|entry| entry.unwrap().index).collect::<Vec<_>>();
        assert_eq!(clock.run_async(indices).await, Vec::from_iter(1..9));
        assert!(clock.sleeps().len() >= 3);
    }
}

#[tokio::test]
async fn lost_connections_and_server_errors_open_the_breaker_and_client_errors_do_not() {
    type CreateStep = fn() -> Step;
    let cases: [(CreateStep, bool); 3] = [
        (|| Step::Kill, true),
        (|| Step::Fail(Status::internal("bug")), true),
        (|| Step::Fail(Status::not_found("no such entry")), false),
    ];
    for (create_step, opens) in cases {
        let ((journal, _), clock) =
            (start((0..99).map(|_| create_step()), Disconnect::Fin), FakeClock::new());
        let mut is_rejected = false;
        for _ in 0..21 {
            let status = clock.run_async(journal.get(2, DEADLINE)).await.unwrap_err();
            is_rejected |= status.message() == "the circuit breaker is open";
        }
        assert_eq!(is_rejected, opens);
    }
}
