//! The `metrics` feature, read back through a Prometheus exporter.

use crate::common::{Fault::*, *};
use crate::flaky_server::{FlakyServer, Reply};
use futures_util::{StreamExt, stream};
use metrics_exporter_prometheus::PrometheusBuilder;
use std::future::ready;
use tower::{Layer, ServiceExt, service_fn};

/// The counters, and the count and sum of the histogram, that `run` leaves on the page.
fn page(run: impl Future<Output: Sized>) -> Vec<String> {
    let recorder = PrometheusBuilder::new().build_recorder();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    metrics::with_local_recorder(&recorder, || runtime.block_on(FakeClock::new().run_async(run)));
    let is_figure = |line: &&str| line.starts_with("retry_") && !line.contains("quantile");
    let mut lines =
        Vec::from_iter(recorder.handle().render().lines().filter(is_figure).map(String::from));
    lines.sort();
    lines
}

/// Of one failure, a delay of a second, and a success.
fn recovery(name: &str) -> [String; 4] {
    ["recoveries_total", "retries_total", "wait_seconds_count", "wait_seconds_sum"]
        .map(|metric| format!("retry_{metric}{{name=\"{name}\"}} 1"))
}

struct Users;
struct Orders<T>(T);

impl Users {
    #[retry(with = retry)]
    async fn get(&self, retry: &Retry<Fault>, script: &Script) -> Result<u32, Fault> {
        script.play()
    }
}

impl<T> Orders<T> {
    #[retry]
    fn get(script: &Script) -> Result<u32, Fault> {
        script.play()
    }
}

#[test]
fn methods_are_named_with_their_type_and_a_first_try_success_records_nothing() {
    let (retry, flaky) = (Retry::default().name("not for functions"), || Script::new([Busy]));
    assert_eq!(page(Users.get(&retry, &flaky())), recovery("telemetry::counters::Users::get"));
    assert_eq!(
        page(async { Orders::<u8>::get(&flaky()) }),
        recovery("telemetry::counters::Orders<_>::get")
    );
    assert_eq!(page(Users.get(&retry, &Script::new([]))), [""; 0]);
}

#[test]
fn every_interface_reports_under_the_name_of_its_retry() {
    let (retry, flaky) = (Retry::default().name("db"), || Script::new([Busy]));
    let [called, run, streamed, layered] = [(); 4].map(|()| flaky());
    let own_loop = async {
        let mut call = retry.start().unwrap();
        while call.check(called.play()).await.unwrap().is_none() {}
    };
    let open = |()| ready(streamed.play().map(|item| stream::iter([Ok(item), Ok(item)])));
    let service = retry.layer(service_fn(|()| ready(layered.play())));
    assert_eq!(page(own_loop), recovery("db"));
    assert_eq!(page(retry.run_async(|| ready(run.play()))), recovery("db"));
    assert_eq!(page(retry.stream((), open, |(), _| ()).count()), recovery("db"));
    assert_eq!(page(service.oneshot(())), recovery("db"));
}

#[test]
fn no_label_of_an_http_call_holds_its_url_or_its_error() {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let (retry, flaky) =
        (Retry::http(Policy::new()), || FlakyServer::start([Reply::Full(503, &[], "secret")]));
    let servers = [flaky(), flaky(), flaky()];
    let [one, two, three] =
        servers.each_ref().map(|server| format!("{}/secret?secret", server.url));
    let middleware = http::Middleware::new(retry.clone()).per_host();
    let through = reqwest_middleware::ClientBuilder::new(client.clone()).with(middleware).build();
    assert_eq!(page(through.get(one).send()), recovery("retry_core::http::Middleware"));
    assert_eq!(
        page(http::download(&retry.clone().name("files"), client.get(two))),
        recovery("files")
    );

    let hyper = hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new());
    let service = http::Layer::new(retry).layer(hyper.build_http());
    let request = ::http::Request::get(three).body(String::new()).unwrap();
    assert_eq!(page(service.oneshot(request)), recovery("retry_core::http::Layer"));
}

#[test]
fn give_ups_are_counted_by_reason_and_changes_by_state() {
    let retry = Retry::<Fault>::new(Policy::new().max_retries(0).max_elapsed(secs(9)))
        .name("db")
        .when(Fault::is_transient)
        .retry_after(Fault::get_retry_after)
        .delay(|event| (event.error() != Some(&Unmet)).then(|| event.delay()))
        .budget(RetryBudget::new(0, 0.0));
    let retrying = retry.clone().policy(Policy::new().max_elapsed(secs(9)));
    let guarded = retrying.clone().breaker(CircuitBreaker::new(1, secs(1)));
    let lines = page(async {
        _ = retry.run(|| Err::<(), _>(Busy));
        for fault in [Fatal, Busy, Unmet, RetryAfter(secs(9)), RetryAfter(secs(999))] {
            _ = retrying.run(|| Err::<(), _>(fault));
        }
        _ = (
            guarded.run(|| Err::<(), _>(Busy)),
            guarded.start(),
            sleep(secs(1)),
            guarded.run(|| Ok(())),
        );
    });
    let states = ["closed", "half_open", "open"]
        .map(|state| format!("retry_breaker_changes_total{{name=\"db\",state=\"{state}\"}} 1"));
    let reasons = [
        "budget_empty",
        "circuit_open",
        "exhausted",
        "not_retryable",
        "out_of_time",
        "retry_after_too_long",
        "stopped",
    ];
    let reasons = reasons.map(|reason| {
        let count = if reason == "circuit_open" { 2 } else { 1 };
        format!("retry_give_ups_total{{name=\"db\",reason=\"{reason}\"}} {count}")
    });
    assert_eq!(lines, [&states[..], &reasons].concat());
}

#[test]
fn throttle_waits_and_hedges_are_recorded() {
    let retry = Retry::<Fault>::default().name("db");
    let throttled = retry.clone().throttle(Throttle::per_minute(30.0));
    let lines = page(async {
        (0..2).for_each(|_| throttled.run(|| Ok(())).unwrap());
        let calls = Calls::new();
        let read = async || if calls.next() == 1 { std::future::pending().await } else { Ok(()) };
        retry.run_hedged(ms(1), &read).await
    });
    let expected =
        [("hedges_total", 1), ("throttle_wait_seconds_count", 1), ("throttle_wait_seconds_sum", 2)];
    assert_eq!(
        lines,
        expected.map(|(metric, value)| format!("retry_{metric}{{name=\"db\"}} {value}"))
    );
}

#[test]
fn each_metric_has_a_description() {
    let (recorder, script) = (PrometheusBuilder::new().build_recorder(), Script::new([Busy]));
    metrics::with_local_recorder(&recorder, || {
        FakeClock::new().run(|| Retry::default().run(|| script.play()))
    })
    .unwrap();
    let text = recorder.handle().render();
    assert_eq!(
        [text.matches("# HELP retry_").count(), text.matches("# TYPE retry_").count()],
        [3, 3]
    );
}

#[test]
fn each_metric_has_its_unit() {
    use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, SharedString, Unit};
    struct UnitRecorder(Log<(KeyName, Option<Unit>)>);

    impl metrics::Recorder for UnitRecorder {
        fn describe_counter(&self, name: KeyName, unit: Option<Unit>, _: SharedString) {
            self.0.push((name, unit));
        }
        fn describe_histogram(&self, name: KeyName, unit: Option<Unit>, _: SharedString) {
            self.0.push((name, unit));
        }
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn register_counter(&self, _: &Key, _: &Metadata<'_>) -> Counter {
            Counter::noop()
        }
        fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
            Gauge::noop()
        }
        fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
            Histogram::noop()
        }
    }
    let recorder = UnitRecorder(Log::new());
    metrics::with_local_recorder(&recorder, || {
        Retry::<Fault>::default().start().unwrap().failed(&Busy)
    })
    .unwrap();
    let expected = [("retry_retries_total", Unit::Count), ("retry_wait_seconds", Unit::Seconds)];
    assert_eq!(recorder.0.take(), expected.map(|(name, unit)| (KeyName::from(name), Some(unit))));
}
