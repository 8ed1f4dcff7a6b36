use futures_lite::Stream;
use protocols::{Entry, Position, journal_client::JournalClient};
use retry_core::{CircuitBreaker, ErrorClass, Jitter, Policy, Retry, retry};
use std::{error::Error, time::Duration};
use tonic::{Code, Request, Status, transport::Channel};

pub struct Journal {
    client: JournalClient<Channel>,
    retry: Retry<Status>,
}

impl Journal {
    pub fn new(channel: Channel) -> Self {
        let secs = Duration::from_secs;
        let breaker = CircuitBreaker::failure_rate(0.5, 20, secs(60), secs(30));
        let retry = Retry::<Status>::new(Policy::new().jitter(Jitter::Equal))
            .when(is_retryable)
            .classify(classify)
            .delay(|event| apply_pushback(event.error()?, event.delay()))
            .breaker_else(breaker, || Status::unavailable("the circuit breaker is open"));
        Self { client: JournalClient::new(channel), retry }
    }

    /// `deadline` spans all the attempts, and each tells the server what is left of it.
    #[retry(with = self.retry, max_elapsed = deadline, timeout = deadline, attempt = attempt,
            timeout_error = Status::deadline_exceeded("the deadline has passed"))]
    pub async fn get(&self, index: u64, deadline: Duration) -> Result<Entry, Status> {
        let mut request = Request::new(Position { index });
        request.set_timeout(attempt.remaining().unwrap_or(deadline));
        Ok(self.client.clone().get(request).await?.into_inner())
    }

    /// After a lost connection, it continues behind the last entry that it has delivered.
    pub fn follow(&self, index: u64) -> impl Stream<Item = Result<Entry, Status>> + use<> {
        let client = self.client.clone();
        let open = move |index| {
            let mut client = client.clone();
            async move { Ok(client.follow(Position { index }).await?.into_inner()) }
        };
        self.retry.stream(index, open, |index, entry| *index = entry.index + 1)
    }
}

/// tonic gives a source only to a status that it makes of a local error, and never to the server's.
fn is_transport_error(status: &Status) -> bool {
    status.source().is_some()
}

fn is_retryable(status: &Status) -> bool {
    is_transport_error(status)
        || matches!(status.code(), Code::Unavailable | Code::ResourceExhausted)
}

fn classify(status: &Status) -> ErrorClass {
    match status.code() {
        _ if is_transport_error(status) => ErrorClass::Server,
        Code::ResourceExhausted => ErrorClass::RateLimited,
        Code::Unavailable
        | Code::DeadlineExceeded
        | Code::Internal
        | Code::Unknown
        | Code::DataLoss => ErrorClass::Server,
        _ => ErrorClass::Client,
    }
}

/// The delay that the server names, or else the planned one. A negative number, or anything that is
/// no number, forbids a retry.
fn apply_pushback(status: &Status, planned: Duration) -> Option<Duration> {
    let Some(millis) = status.metadata().get("grpc-retry-pushback-ms") else {
        return Some(planned);
    };
    millis.to_str().ok()?.parse().ok().map(Duration::from_millis)
}
