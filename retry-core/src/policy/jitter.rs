//! The random part of a delay.

use fastrand::Rng;

/// A seeded draw depends only on the seed and `n`, so a call carries no generator.
#[inline]
pub(crate) fn draw_up_to(max: u64, seed: Option<u64>, n: u32) -> u64 {
    // An odd stride of mixed bits keeps nearby seeds from sharing a shifted sequence.
    const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;
    let seed = seed.unwrap_or_else(generate_seed);
    Rng::with_seed(seed.wrapping_add(STRIDE.wrapping_mul(n.into()))).u64(..=max)
}

#[cfg(not(feature = "std"))]
fn generate_seed() -> u64 {
    0
}

/// From a generator of our own, because a program may seed fastrand's.
#[cfg(feature = "std")]
fn generate_seed() -> u64 {
    std::thread_local! {
        static GENERATOR: core::cell::RefCell<(Rng, forkguard::Guard)> =
            (Rng::with_seed(entropy()), forkguard::new()).into();
    }
    GENERATOR.with_borrow_mut(|(generator, guard)| {
        if guard.detected_fork() {
            generator.seed(entropy());
        }
        generator.u64(..)
    })
}

/// Forked processes share the keys of `RandomState`, but do not get here in the same nanosecond.
#[cfg(all(feature = "std", not(all(target_family = "wasm", target_os = "unknown"))))]
#[cold]
fn entropy() -> u64 {
    core::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::time::Instant::now())
}

/// `RandomState` is not random on `wasm32-unknown-unknown`.
#[cfg(all(feature = "std", target_family = "wasm", target_os = "unknown"))]
fn entropy() -> u64 {
    getrandom::u64().unwrap_or_default()
}
