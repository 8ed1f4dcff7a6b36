//! A `Policy` as the defaults of a layered configuration, and as earlier releases stored it.

use crate::common::*;
use figment::providers::{Format, Serialized, Toml};

#[test]
fn a_file_merges_over_the_defaults() {
    for defaults in [Policy::new(), Policy::new().jitter(Jitter::Equal).max_delay(ms(700))] {
        for (file, expected) in [
            ("max_attempts = 9", defaults.max_attempts(9)),
            ("max-retries = 9", defaults.max_retries(9)),
            ("max_delay_ms = 500", defaults.max_delay(ms(500))),
            ("", defaults),
        ] {
            let figment = figment::Figment::from(Serialized::defaults(defaults));
            assert_eq!(figment.merge(Toml::string(file)).extract(), Ok(expected));

            let config = config::Config::builder()
                .add_source(config::Config::try_from(&defaults).unwrap())
                .add_source(config::File::from_str(file, config::FileFormat::Toml));
            assert_eq!(config.build().unwrap().try_deserialize::<Policy>().unwrap(), expected);
        }
    }
}

#[test]
fn what_earlier_releases_wrote_reads_back_equal() {
    macro_rules! check {
        ($name:literal, $policy:expr) => {
            check!("v2/", $name, $policy);
            check!("v3/", $name, $policy);
        };
        ($version:literal, $name:literal, $policy:expr) => {
            let toml = include_str!(concat!("../stored/", $version, $name, ".toml"));
            let json = include_str!(concat!("../stored/", $version, $name, ".json"));
            let postcard = include_bytes!(concat!("../stored/", $version, $name, ".postcard"));
            assert_eq!(toml::from_str(toml), Ok($policy));
            assert_eq!(serde_json::from_str(json).ok(), Some($policy));
            assert_eq!(postcard::from_bytes(postcard), Ok($policy));
        };
    }
    let (new, nanos) = (Policy::new(), Duration::from_nanos);
    check!("default", new);
    check!("low_cap", new.max_delay(ms(500)));
    let counts = new.max_retries(7).multiplier(1.5).jitter(Jitter::Full).seed(u64::MAX);
    check!("millis", counts.base_delay(ms(20)).max_delay(secs(9)).max_elapsed(secs(60)));
    let delays = new.base_delay(nanos(1500)).max_delay(nanos(2500));
    check!("nanos", delays.max_elapsed(Duration::MAX).max_retry_after(nanos(1)));
}
