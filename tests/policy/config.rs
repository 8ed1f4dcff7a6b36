//! `policy = ..`, and reading a `Policy` from configuration.

use crate::common::*;
use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

const TWICE: Policy = Policy::new().max_retries(2).base_delay(ms(10)).jitter(Jitter::None);

#[sync_and_async]
async fn a_policy_may_be_a_constant_a_reference_or_a_field(clock: &FakeClock) {
    static LAZY: LazyLock<Arc<Policy>> = LazyLock::new(|| Arc::new(TWICE));
    struct Client(Policy);
    #[retry(policy = TWICE)]
    async fn constant() -> Option<()> {
        None
    }
    #[retry(policy = &LAZY)]
    async fn pointer() -> Option<()> {
        None
    }
    impl Client {
        #[retry(policy = self.0)]
        async fn field(&mut self) -> Option<()> {
            self.0 = Policy::new();
            None
        }
    }
    constant().await;
    pointer().await;
    Client(TWICE).field().await;
    assert_eq!(clock.sleeps(), [10, 20, 10, 20, 10, 20].map(ms));
}

#[sync_and_async]
async fn numbers_beside_a_policy_override_it(clock: &FakeClock) {
    #[retry(max_attempts = 4, policy = policy, multiplier = 3)]
    async fn fail(policy: &Policy) -> Option<()> {
        None
    }
    fail(&TWICE).await;
    fail(&TWICE.max_elapsed(ms(40))).await;
    assert_eq!(clock.sleeps(), [10, 30, 90, 10].map(ms));
}

/// Users store these keys, so every release must read this text.
#[test]
fn every_key_is_read() {
    let text = r#"
        max_retries = 5
        base_delay_ms = 250
        max_delay_ms = 8_000
        multiplier = 1.5
        jitter = "full"
        seed = 7
        max_elapsed_ms = 60_000
        max_retry_after_ms = 20_000
    "#;
    let expected = Policy::new()
        .max_retries(5)
        .base_delay(ms(250))
        .max_delay(secs(8))
        .multiplier(1.5)
        .jitter(Jitter::Full)
        .seed(7)
        .max_elapsed(secs(60))
        .max_retry_after(secs(20));
    assert_eq!(toml::from_str(text), Ok(expected));
    assert_eq!(
        toml::from_str("max_attempts = 2\nmultiplier = 1"),
        Ok(Policy::new().max_retries(1).multiplier(1.0))
    );
    for (name, jitter) in
        ["deterministic", "none", "proportional", "Full", "EQUAL"].into_iter().zip(JITTERS)
    {
        assert_eq!(toml::from_str(&format!("jitter = '{name}'")), Ok(Policy::new().jitter(jitter)));
    }
}

#[test]
fn missing_and_null_keys_keep_their_defaults() {
    let read = |text| serde_json::from_str::<Policy>(text).unwrap();
    assert_eq!(toml::from_str(""), Ok(Policy::new()));
    assert_eq!(
        read(r#"{"max_retries": null, "max_attempts": 9, "seed": null}"#),
        Policy::new().max_retries(8)
    );
    assert_eq!(read(r#"{"max_delay_ms": 5}"#), Policy::new().max_delay(ms(5)));
    assert_eq!(read(r#"{"max_delay_ms": 5, "base_delay_ms": 5}"#).delays().last(), Some(ms(5)));
}

#[test]
fn a_policy_can_be_flattened_into_a_larger_table() {
    #[derive(serde::Deserialize)]
    struct Config {
        url: String,
        #[serde(flatten)]
        retry: Policy,
    }
    let config: Config = toml::from_str("url = 'local'\nmax_retries = 1").unwrap();
    assert_eq!((&*config.url, config.retry), ("local", Policy::new().max_retries(1)));

    let text =
        "url = ''\nmax-retries = 0\nbase-delay-ms = '250'\nmax_delay_ms = 9e3\nmultiplier = ' 1.5'";
    let expected = Policy::new().max_retries(0).base_delay(ms(250)).max_delay(secs(9));
    assert_eq!(toml::from_str::<Config>(text).unwrap().retry, expected.multiplier(1.5));
}

#[test]
fn any_policy_reads_back_equal() {
    type Change<'a> = &'a dyn Fn(Policy, &mut fastrand::Rng) -> Policy;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let times = [
            ms(0),
            ms(random.u64(..99_999)),
            Duration::from_nanos(random.u64(..)),
            ms(u64::MAX),
            Duration::MAX,
        ];
        let time = random.choice(times).unwrap();
        let changes: [Change; 9] = [
            &|policy, random| policy.max_retries(random.u32(..)),
            &|policy, _| policy.base_delay(time),
            &|policy, random| policy.max_delay(random.choice(times).unwrap()),
            &|policy, random| policy.multiplier(f64::from(random.u8(..)) / 8.0),
            &|policy, _| policy.multiplier(f64::INFINITY),
            &|policy, random| policy.jitter(random.choice(JITTERS).unwrap()),
            &|policy, random| policy.seed(random.u64(..)),
            &|policy, _| policy.max_elapsed(time),
            &|policy, _| policy.max_retry_after(time),
        ];
        let mut policy = Policy::new();
        for change in changes {
            policy = if random.bool() { change(policy, &mut random) } else { policy };
        }
        assert_eq!(toml::from_str(&toml::to_string(&policy).unwrap()), Ok(policy));
        assert_eq!(
            serde_json::from_value(serde_json::to_value(policy).unwrap()).ok(),
            Some(policy)
        );
        assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&policy).unwrap()), Ok(policy));
    }
    assert_eq!(toml::to_string(&Policy::new()).unwrap(), "");
    assert_eq!(toml::to_string(&Policy::new().max_delay(ms(5))).unwrap(), "max_delay_ms = 5\n");
}

#[test]
fn what_is_written_suits_strict_readers() {
    let written = |policy| serde_json::to_value::<Policy>(policy).unwrap();
    let largest = i64::MAX.unsigned_abs();
    assert_eq!(written(Policy::new().seed(largest))["seed"], largest);
    assert_eq!(written(Policy::new().seed(largest + 1))["seed"], "9223372036854775808");
    assert_eq!(written(Policy::new().max_delay(secs(1)))["max_delay_ms"], 1000);
    assert_eq!(written(Policy::new().base_delay(secs(2)).max_delay(secs(2)))["max_delay_ms"], 2000);
}

#[test]
fn a_bad_key_or_value_is_named_in_any_format() {
    for (text, expected) in [
        ("delay = 5", r#"unknown key "delay", expected one of ["max_retries", "#),
        ("base_delay = 5", "use `base_delay_ms`"),
        ("max_elapsed = ' 0'", "use `max_elapsed_ms`"),
        ("base_delay = '1m 30'", "invalid `base_delay`: time unit needed"),
        ("base_delay = '1H 30M'", "invalid `base_delay`: the unit `M` is ambiguous"),
        ("base_delay = '1,5 s'", "invalid `base_delay`"),
        ("base_delay = '-1s'", "invalid `base_delay`"),
        ("base_delay = ''", "invalid `base_delay`"),
        ("base_delay = '18446744073709551615s 1000ms'", "invalid `base_delay`"),
        ("base_delay = '1s'\nbase_delay_ms = 2", "`base_delay` and `base_delay_ms` conflict"),
        ("base_delay = '1m'\nmax_delay = '9s'", "`max_delay` must be at least `base_delay`"),
        ("max_retries = -1", "invalid `max_retries`"),
        ("max_retries = 4294967296", "invalid `max_retries`"),
        ("max_attempts = 0", "invalid `max_attempts`: it is 0, expected an integer from 1"),
        ("base_delay_ms = '1s'", "invalid `base_delay_ms`"),
        ("max_elapsed_ms = 1.5", "invalid `max_elapsed_ms`"),
        ("max_retries = '2.5'", "invalid `max_retries`: it is 2.5, expected an integer"),
        ("seed = ''", r#"invalid `seed`: invalid value: string "", expected an integer"#),
        ("base_delay_ms = 1\nbase_delay_ns = 2", "`base_delay_ms` and `base_delay_ns` conflict"),
        ("base_delay_ns = 1e30", "to `Duration::MAX`"),
        (
            "multiplier = 0.99",
            "invalid `multiplier`: it is 0.99, expected a finite number of at least 1",
        ),
        ("jitter = 'ful'", r#"invalid `jitter`: invalid value: string "ful", expected one of"#),
        ("jitter = true", r#"expected one of ["deterministic", "#),
        ("max_retries = 1\nmax_attempts = 2", "`max_retries` and `max_attempts` conflict"),
        ("base_delay_ms = 9\nmax_delay_ms = 8", "`max_delay_ms` must be at least `base_delay_ms`"),
    ] {
        let json = serde_json::to_string(&toml::from_str::<toml::Table>(text).unwrap()).unwrap();
        let from_toml = toml::from_str::<Policy>(text).unwrap_err().message().to_owned();
        for message in [from_toml, serde_json::from_str::<Policy>(&json).unwrap_err().to_string()] {
            assert!(message.contains(expected), "{message}");
        }
    }
    let error = |text| serde_json::from_str::<Policy>(text).unwrap_err().to_string();
    assert!(error(r#"{"seed": 1, "seed": 2}"#).contains("`seed` and `seed` conflict"));
    assert!(error("3").contains("expected a table with the keys"));
    assert!(error(r#"{"max_retries": 1, "max-retries": 2}"#).contains("conflict"));
    for value in ["nan", "inf", "'inf'", "'1e999'"] {
        assert!(toml::from_str::<Policy>(&format!("multiplier = {value}")).is_err());
    }
}

#[test]
fn the_keys_are_those_of_the_reference() {
    let reference = include_str!("../../retry-core/src/attribute.md");
    let section = reference.split("\n## ").find(|section| section.starts_with("Counts and delays"));
    let rows =
        section.unwrap().lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let rows: Vec<&str> = rows.collect();
    let error = toml::from_str::<Policy>("colour = 1").unwrap_err();
    let listed = error.message().split('"').skip(3).step_by(2);
    let keys = rows.iter().flat_map(|key| [*key, key.trim_end_matches("_ms")]);
    assert_eq!(BTreeSet::from_iter(listed), BTreeSet::from_iter(keys));
}

#[test]
fn a_duration_may_be_text() {
    for (text, expected) in [
        ("250 ms", 250),
        ("1m 30s", 90_000),
        (" 1.5S ", 1500),
        ("2 Minutes", 120_000),
        ("500MS", 500),
        ("9 milliseconds", 9),
        ("1H", 3_600_000),
    ] {
        let keys = ["base_delay", "max-delay", "MAX_ELAPSED", "max_retry_after"]
            .map(|key| format!("{key} = '{text}'"));
        let time = ms(expected);
        let expected =
            Policy::new().base_delay(time).max_delay(time).max_elapsed(time).max_retry_after(time);
        assert_eq!(toml::from_str(&keys.join("\n")), Ok(expected));
    }
    #[derive(serde::Deserialize)]
    struct Flattened {
        #[serde(flatten)]
        retry: Policy,
    }
    for key in ["base_delay", "base-delay"] {
        let config: Flattened = toml::from_str(&format!("{key} = '500ms'")).unwrap();
        assert_eq!(config.retry, Policy::new().base_delay(ms(500)));
    }
}
