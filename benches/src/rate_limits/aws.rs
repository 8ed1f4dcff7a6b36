//! The AWS SDK's runtime in adaptive mode, with its own defaults and four attempts.

use super::{
    batch::{Client, create_response},
    server::Server,
};
use aws_smithy_async::{rt::sleep::TokioSleep, time::TimeSource};
use aws_smithy_runtime::client::orchestrator::operation::Operation;
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    interceptors::context::InterceptorContext,
    orchestrator::{HttpRequest, OrchestratorError},
    retries::classifiers::{ClassifyRetry, RetryAction},
};
use aws_smithy_types::{
    body::SdkBody,
    retry::{ErrorKind, RetryConfig, RetrySpec},
    timeout::TimeoutConfig,
};
use std::{
    fmt, io,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

pub fn create_aws_client(server: Arc<Server>) -> Client {
    // The SDK keeps one rate limiter for each service name in the process.
    static CLIENT_COUNT: AtomicU32 = AtomicU32::new(0);
    let connector = SharedHttpConnector::new(Simulation(server.clone()));
    let operation = Operation::builder()
        .service_name(format!("service {}", CLIENT_COUNT.fetch_add(1, Relaxed)))
        .operation_name("call")
        .http_client(http_client_fn(move |_, _| connector.clone()))
        .endpoint_url("http://service.invalid")
        .no_auth()
        .standard_retry(
            &RetryConfig::adaptive().with_max_attempts(4).with_retry_spec(RetrySpec::v2_1()),
        )
        .retry_classifier(RateLimitClassifier)
        .timeout_config(TimeoutConfig::disabled())
        .sleep_impl(TokioSleep::new())
        .time_source(Simulation(server))
        .serializer(|(): ()| Ok(HttpRequest::new(SdkBody::empty())))
        .deserializer(|response| match response.status().is_success() {
            true => Ok(()),
            false => Err(OrchestratorError::operation(io::Error::other("rate limited"))),
        })
        .build();
    // Its jitter comes from this generator.
    fastrand::seed(0);
    Rc::new(move |_| {
        let operation = operation.clone();
        Box::pin(async move { operation.invoke(()).await.is_ok() })
    })
}

struct Simulation(Arc<Server>);

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Simulation")
    }
}

impl TimeSource for Simulation {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs_f64(self.0.get_elapsed())
    }
}

impl HttpConnector for Simulation {
    fn call(&self, _: HttpRequest) -> HttpConnectorFuture {
        let result = self.0.clone().handle();
        HttpConnectorFuture::new(async {
            Ok(create_response(result.await)
                .map(SdkBody::from)
                .try_into()
                .expect("a valid response"))
        })
    }
}

/// It gives the SDK each `Retry-After`, as a generated client does with `x-amz-retry-after`.
#[derive(Debug)]
struct RateLimitClassifier;

impl ClassifyRetry for RateLimitClassifier {
    fn classify_retry(&self, context: &InterceptorContext) -> RetryAction {
        let Some(response) =
            context.response().filter(|response| response.status().as_u16() == 429)
        else {
            return RetryAction::NoActionIndicated;
        };
        match response.headers().get("retry-after").and_then(|seconds| seconds.parse().ok()) {
            Some(seconds) => RetryAction::retryable_error_with_explicit_delay(
                ErrorKind::ThrottlingError,
                Duration::from_secs(seconds),
            ),
            None => RetryAction::throttling_error(),
        }
    }

    fn name(&self) -> &'static str {
        "429"
    }
}
