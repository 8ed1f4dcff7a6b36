//! What needs `std` says so. These messages are the macro's own, on any compiler.

#[test]
fn mistakes() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn fixed_delays_need_no_seed() {
    #[retry_core::retry(jitter = none, sleeper = |delay| delays.push(delay.as_secs()))]
    fn fail(delays: &mut Vec<u64>) -> Option<()> {
        None
    }
    let mut delays = Vec::new();
    assert_eq!((fail(&mut delays), delays), (None, vec![1, 2, 4]));
}
