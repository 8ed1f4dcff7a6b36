//! A policy, a breaker, a budget and a throttle from one file.

use crate::common::*;
use config::FileFormat;
use figment::{
    Figment,
    providers::{Format, Json, Toml, Yaml},
};
use serde::{Deserialize, de::DeserializeOwned};
use std::fmt::Debug;

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "it is compared through `Debug`")]
struct Config {
    retry: Policy,
    breaker: CircuitBreaker,
    budget: RetryBudget,
    throttle: Throttle,
}

const TOML: &str = "[retry]\nmax_attempts = 5\nbase_delay = \"500 ms\"\n\n\
    [breaker]\nfailure_rate = 0.5\nmin_attempts = 20\nwindow = \"1m\"\ncooldown_ms = 30000\n\n\
    [budget]\ncapacity = 10\nrefill = 0.1\n\n[throttle]\nper_minute = 90\n";
const YAML: &str = "retry:\n  max-attempts: 5\n  base-delay: 500 ms\n\
    breaker: {failure-rate: .5, min-attempts: '20', window: 1m, cooldown: 30s}\n\
    budget: {capacity: 10, refill: 0.1}\nthrottle: {per-second: 1.5, per-minute: null}\n";

fn format_expected(max_attempts: u32, cooldown: Duration) -> String {
    let retry = Policy::new().max_attempts(max_attempts).base_delay(ms(500));
    let breaker = CircuitBreaker::failure_rate(0.5, 20, secs(60), cooldown);
    format!(
        "{:?}",
        Config {
            retry,
            breaker,
            budget: RetryBudget::new(10, 0.1),
            throttle: Throttle::per_second(1.5)
        }
    )
}

/// What figment and config-rs read, or their errors.
fn read_with_both(text: &str, format: FileFormat) -> [String; 2] {
    let figment = match format {
        FileFormat::Toml => Figment::from(Toml::string(text)),
        FileFormat::Json => Figment::from(Json::string(text)),
        _ => Figment::from(Yaml::string(text)),
    };
    let config = config::Config::builder().add_source(config::File::from_str(text, format)).build();
    let results = [
        figment.extract::<Config>().map_err(|error| error.to_string()),
        config.and_then(config::Config::try_deserialize).map_err(|error| error.to_string()),
    ];
    results.map(|result| result.map_or_else(|error| error, |config| format!("{config:?}")))
}

#[test]
fn each_format_is_read_by_each_library() {
    let json = serde_json::to_string(&toml::from_str::<toml::Table>(TOML).unwrap()).unwrap();
    for (text, format) in
        [(TOML, FileFormat::Toml), (&json, FileFormat::Json), (YAML, FileFormat::Yaml)]
    {
        assert_eq!(read_with_both(text, format), [(); 2].map(|()| format_expected(5, secs(30))));
        assert!(
            read_with_both(&text.replace("0.1", "-1"), format)
                .iter()
                .all(|error| error.contains("`refill`"))
        );
    }
}

#[test]
fn the_file_is_read_as_people_save_and_type_it() {
    let rewrite_lines = |rewrite: fn(&str, &str) -> String| {
        let lines = TOML.lines().map(|line| {
            line.split_once(" = ").map_or(line.into(), |(key, value)| rewrite(key, value))
        });
        lines.collect::<Vec<_>>().join("\n")
    };
    for text in [
        TOML.replace('\n', "\r\n"),
        format!("\u{feff}{TOML}"),
        rewrite_lines(|key, value| format!("{key} = {value}").to_uppercase()).replace("1M", "1MIN"),
        rewrite_lines(|key, value| format!("\t {}={value}  # a comment", key.replace('_', "-"))),
        rewrite_lines(|key, value| format!("{key} = ' {}\u{a0}'", value.trim_matches('"'))),
    ] {
        assert_eq!(
            read_with_both(&text, FileFormat::Toml),
            [(); 2].map(|()| format_expected(5, secs(30))),
            "{text}"
        );
    }
}

#[test]
fn the_environment_overrides_the_file_in_config_rs() {
    let variables = [("APP_RETRY__MAX_ATTEMPTS", "9"), ("APP_BREAKER__COOLDOWN_MS", "5")];
    let variables =
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    let environment = config::Environment::with_prefix("APP")
        .prefix_separator("_")
        .separator("__")
        .source(Some(variables));
    let config = config::Config::builder()
        .add_source(config::File::from_str(TOML, FileFormat::Toml))
        .add_source(environment);
    assert_eq!(
        format!("{:?}", config.build().unwrap().try_deserialize::<Config>().unwrap()),
        format_expected(9, ms(5))
    );
}

#[test]
fn the_other_forms_are_read() {
    let breaker: CircuitBreaker =
        toml::from_str("consecutive_failures = '3'\ncooldown = '1h'").unwrap();
    assert!(failures_until_open(&breaker) == 3 && breaker.retry_in().unwrap() > secs(3000));
    assert_eq!(toml::from_str::<Throttle>("").unwrap().rate(), None);
}

#[test]
fn each_error_names_its_key() {
    fn assert_errors<T: DeserializeOwned + Debug>(cases: &[(&str, &str)]) {
        for (fields, expected) in cases {
            let message = serde_json::from_str::<T>(&format!("{{{}}}", fields.replace('\'', "\"")))
                .unwrap_err()
                .to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
    assert_errors::<CircuitBreaker>(&[
        ("'consecutive_failures': 3", "missing field `cooldown`"),
        ("'cooldown': 30", "use `cooldown_ms`"),
        ("'cooldown': '1s'", "`failure_rate` or `consecutive_failures`"),
        ("'cooldown': '1s', 'failure_rate': 1, 'window': '1s'", "missing field `min_attempts`"),
        ("'cooldown': '1s', 'failure_rate': 1, 'min_attempts': 1", "missing field `window`"),
        (
            "'cooldown': '1s', 'failure_rate': 1, 'min_attempts': 1, 'window': '0s'",
            "invalid `window`",
        ),
        ("'cooldown': '1s', 'consecutive_failures': 3, 'window_ms': 9", "and `window_ms` conflict"),
        (
            "'failure_rate': 50",
            "invalid `failure_rate`: it is 50, expected a finite number above 0 and at most 1",
        ),
        ("'failure_rate': '50%'", "invalid `failure_rate`"),
        ("'consecutive_failures': 0", "invalid `consecutive_failures`"),
        ("'threshold': 3", r#"unknown key "threshold", expected one of ["consecutive_failures", "#),
    ]);
    assert_errors::<RetryBudget>(&[
        ("'refill': 1", "missing field `capacity`"),
        ("'capacity': 1", "missing field `refill`"),
        ("'capacity': 1.5", "invalid `capacity`"),
        ("'refill': 0.0001", "invalid `refill`"),
        ("'refill': '0,1'", "invalid `refill`"),
    ]);
    assert_errors::<Throttle>(&[
        ("'per_second': 0", "invalid `per_second`"),
        ("'per_minute': 'nan'", "invalid `per_minute`"),
        ("'per_second': 1, 'per_minute': 60", "conflict"),
        ("'per_hour': 1", r#"expected one of ["per_second", "per_minute"]"#),
    ]);
}
