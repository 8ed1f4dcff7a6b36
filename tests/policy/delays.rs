//! The formula for the delays.

use crate::common::*;
use std::collections::BTreeSet;

fn first(count: u32, policy: Policy) -> Vec<Duration> {
    policy.max_retries(count).delays().collect()
}

fn get_nth_delay(n: u32, policy: Policy) -> Duration {
    policy.max_retries(u32::MAX).delays().nth(n as usize).unwrap()
}

#[sync_and_async]
async fn the_attribute_sets_every_number(clock: &FakeClock) {
    #[retry(max_retries = 4, base_delay_ms = 100, multiplier = 3, max_delay_ms = 2_000, jitter = none)]
    async fn whole() -> Option<()> {
        None
    }
    #[retry(max_attempts = 4u32, base_delay_ms = 100, multiplier = 1.5, jitter = deterministic,)]
    async fn fractional() -> Option<()> {
        None
    }
    #[retry(max_retries = 2, base_delay_ms = 7, max_delay_ms = 7, multiplier = 1)]
    async fn constant() -> Option<()> {
        None
    }
    whole().await;
    fractional().await;
    constant().await;
    assert_eq!(clock.sleeps(), [100, 300, 900, 2000, 100, 160, 245, 7, 7].map(ms));
}

#[sync_and_async]
async fn each_jitter_name_and_value_gives_the_delays_of_its_policy(clock: &FakeClock) {
    #[retry(jitter = proportional, seed = 7)]
    async fn proportional() -> Option<()> {
        None
    }
    #[retry(jitter = full, seed = 7)]
    async fn full() -> Option<()> {
        None
    }
    #[retry(jitter = equal, seed = 7)]
    async fn equal() -> Option<()> {
        None
    }
    #[retry(jitter = jitter, seed = seed, multiplier = growth)]
    async fn chosen(jitter: Jitter, seed: u64, growth: f64) -> Option<()> {
        None
    }
    const JITTER: Jitter = Jitter::Equal;
    #[retry(jitter = JITTER, seed = 7)]
    async fn constant() -> Option<()> {
        None
    }
    proportional().await;
    full().await;
    equal().await;
    chosen(Jitter::Full, 7, 2.0).await;
    constant().await;
    let jitters = [Jitter::Proportional, Jitter::Full, Jitter::Equal, Jitter::Full, JITTER];
    assert_eq!(
        clock.sleeps(),
        jitters.map(|jitter| first(3, Policy::new().jitter(jitter).seed(7))).concat()
    );
}

#[sync_and_async]
async fn a_constant_delay_takes_a_multiplier_of_one_and_no_jitter(clock: &FakeClock) {
    retrying!(base_delay_ms = 500, multiplier = 1, jitter = none, async || None::<()>).await;
    retrying!(base_delay_ms = 500, multiplier = 1, async || None::<()>).await;
    assert_eq!(clock.sleeps(), [500, 500, 500, 500, 550, 600].map(ms));
}

#[test]
fn the_default_cap_is_thirty_seconds_or_thirty_bases() {
    assert_eq!(first(6, Policy::default()), [1000, 2100, 4200, 8300, 16400, 30000].map(ms));
    assert_eq!(get_nth_delay(40, Policy::new().base_delay(ms(1))), secs(30));
    assert_eq!(get_nth_delay(40, Policy::new().base_delay(secs(60))), secs(1800));
}

#[test]
fn wrong_values_take_the_nearest_valid_meaning() {
    let policy = Policy::new().jitter(Jitter::None);
    assert_eq!(first(2, policy.max_delay(ms(10))), [ms(10); 2]);
    for multiplier in [0.5, 0.0, -3.0, f64::NAN, f64::NEG_INFINITY] {
        assert_eq!(first(3, policy.multiplier(multiplier)), [secs(1); 3]);
    }
    assert_eq!(first(3, policy.multiplier(f64::INFINITY)), [1, 30, 30].map(secs));
}

#[test]
fn late_retries_stay_under_the_cap_and_a_zero_base_stays_zero() {
    for jitter in JITTERS {
        for multiplier in [1.0, 1.5, 2.0, 1e300, f64::INFINITY] {
            for n in [64, 1025, 10_000, u32::MAX - 1] {
                let policy = Policy::new().jitter(jitter).multiplier(multiplier);
                assert!(get_nth_delay(n, policy) <= secs(30));
                assert_eq!(get_nth_delay(n, policy.base_delay(Duration::ZERO)), Duration::ZERO);
                assert!(get_nth_delay(n, policy.base_delay(Duration::MAX).seed(1)) > secs(1 << 20));
            }
        }
    }
}

#[test]
fn delays_are_exact_up_to_584_years_and_stop_there() {
    let (policy, longest) = (Policy::new().jitter(Jitter::None), Duration::from_nanos(u64::MAX));
    let huge = Duration::new(1 << 32, 600_000_001);
    assert_eq!(first(4, policy.base_delay(huge)), [huge, huge * 2, huge * 4, longest]);
    assert_eq!(get_nth_delay(200, policy.max_delay(Duration::MAX)), longest);
    let giant_multiplier =
        policy.base_delay(Duration::from_nanos(123_456_789)).multiplier(1e10 + 1.0);
    assert_eq!(
        get_nth_delay(1, giant_multiplier.max_delay(Duration::MAX)).as_nanos(),
        123_456_789 * 10_000_000_001
    );
}

#[test]
fn delays_knows_its_length_and_its_end() {
    let delays = Policy::new().max_retries(u32::MAX).delays();
    assert_eq!(delays.len(), u32::MAX as usize);
    assert_eq!(delays.last(), Some(secs(30)));
    assert_eq!(Policy::new().delays().last(), Some(ms(4200)));
    assert_eq!(Policy::new().max_retries(0).delays().last(), None);
}

#[test]
fn random_delays_fill_their_range_at_the_cap() {
    for (jitter, low) in
        [(Jitter::Proportional, 30.0 / 1.1), (Jitter::Full, 0.0), (Jitter::Equal, 15.0)]
    {
        let mut tenths = [0; 10];
        for seed in 0..10_000 {
            let delay = get_nth_delay(30, Policy::new().jitter(jitter).seed(seed)).as_secs_f64();
            assert!((low..30.0).contains(&delay), "{jitter:?} {delay}");
            tenths[((delay - low) / (30.0 - low) * 10.0) as usize] += 1;
        }
        assert!(tenths.iter().all(|count| (880..1120).contains(count)), "{jitter:?} {tenths:?}");
    }
}

#[test]
fn seeds_and_retries_each_get_their_own_draws() {
    let constant = Policy::new().multiplier(1.0).max_retries(30).jitter(Jitter::Full);
    let delays: BTreeSet<_> = (0..30).flat_map(|seed| constant.seed(seed).delays()).collect();
    assert_eq!(delays.len(), 900);
}

fn unseeded_waits() -> Vec<Duration> {
    #[retry(jitter = full)]
    fn fail() -> Option<()> {
        None
    }
    let clock = FakeClock::new();
    clock.run(fail);
    clock.sleeps()
}

#[test]
fn threads_draw_different_delays() {
    let [a, b] = [(); 2].map(|()| std::thread::spawn(unseeded_waits).join().unwrap());
    assert_ne!(a, b);
}

#[test]
fn delays_are_independent_of_the_global_fastrand_seed() {
    let [a, b] = [(); 2].map(|()| {
        fastrand::seed(1);
        (unseeded_waits(), fastrand::u64(..))
    });
    assert_ne!(a.0, b.0);
    assert_eq!([a.1, b.1], [fastrand::Rng::with_seed(1).u64(..); 2]);
}

#[test]
#[cfg(unix)]
fn forked_workers_draw_different_delays() {
    use fork::{Fork, fork};
    use std::io::{Read, Write};
    let policy = Policy::new().jitter(Jitter::Full);
    let draw = || policy.delays().next().unwrap().subsec_nanos().to_le_bytes();
    // The generator exists before the fork.
    draw();
    let (mut reader, mut writer) = std::os::unix::net::UnixStream::pair().unwrap();
    if let Fork::Child = fork().unwrap() {
        _ = writer.write_all(&draw());
        std::process::exit(0);
    }
    let mut childs = [0; 4];
    reader.read_exact(&mut childs).unwrap();
    assert_ne!(draw(), childs);
}

#[sync_and_async]
async fn each_time_may_be_a_duration(clock: &FakeClock) {
    const BASE: Duration = Duration::from_micros(1500);
    #[retry(max_retries = 9, base_delay = BASE, max_delay = BASE * 3, max_elapsed = limit, jitter = none,
            retry_after = |retry_after| *retry_after, max_retry_after = secs(1))]
    async fn fail(limit: Duration, retry_after: Option<Duration>) -> Result<(), Option<Duration>> {
        Err(retry_after)
    }
    fail(ms(10), None).await.unwrap_err();
    fail(secs(9), Some(secs(2))).await.unwrap_err();
    assert_eq!(clock.sleeps(), [BASE, BASE * 2, BASE * 3]);
}

#[test]
fn processes_draw_different_delays() {
    if std::env::var_os("PRINT_WAITS").is_some() {
        return println!("\nwaits {:?}", unseeded_waits());
    }
    let [a, b] = [(); 2].map(|()| {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            child.args(["processes_draw", "--nocapture"]).env("PRINT_WAITS", "1").output().unwrap();
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .find(|line| line.starts_with("waits"))
            .unwrap()
            .to_owned()
    });
    assert_ne!(a, b);
}

#[test]
fn integer_multipliers_match_a_step_by_step_model_to_the_nanosecond() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (base_bits, cap_bits) = (random.u32(1..56), random.u32(1..65));
        let (base, cap, multiplier) =
            (random.u128(..1 << base_bits), random.u128(..1 << cap_bits), random.u32(1..12));
        let duration = |nanos: u128| {
            Duration::new((nanos / 1_000_000_000) as u64, (nanos % 1_000_000_000) as u32)
        };
        let policy = Policy::new()
            .base_delay(duration(base))
            .max_delay(duration(cap))
            .multiplier(multiplier.into())
            .seed(random.u64(..));

        let mut grown = base.min(cap);
        for n in 0..100 {
            let delay = |jitter| get_nth_delay(n, policy.jitter(jitter)).as_nanos();
            let floor = grown.min(cap * 10 / 11);
            assert_eq!(delay(Jitter::None), grown);
            assert_eq!(delay(Jitter::Deterministic), (grown + base * u128::from(n) / 10).min(cap));
            assert!((floor..=cap.min(floor + floor / 10)).contains(&delay(Jitter::Proportional)));
            assert!(delay(Jitter::Full) <= grown);
            assert!((grown.div_ceil(2)..=grown).contains(&delay(Jitter::Equal)));
            grown = (grown * u128::from(multiplier)).min(cap);
        }
    }
}

#[test]
fn fractional_multipliers_match_powi() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let (base, multiplier, n) = (ms(random.u64(1..1000)), 1.0 + random.f64(), random.u32(..40));
        let delay = get_nth_delay(
            n,
            Policy::new().base_delay(base).multiplier(multiplier).jitter(Jitter::None),
        );
        let expected = base.mul_f64(multiplier.powi(n as i32)).min(secs(30));
        assert!(delay.abs_diff(expected).as_nanos() <= 1, "{delay:?} {expected:?}");
    }
    assert_eq!(get_nth_delay(1, Policy::new().multiplier(1.001).jitter(Jitter::None)), ms(1001));
}
