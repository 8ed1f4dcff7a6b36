//! A static library with no `std` and no allocator, which `main.c` links and runs.

#![no_std]

use core::{
    future::ready,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};
use retry_core::{Policy, RetryBudget, retry, retrying};

static BUDGET: RetryBudget = RetryBudget::new(10, 0.1);

#[derive(Default)]
struct Sensor {
    reads: u32,
    waited: Duration,
}

impl Sensor {
    #[retry(max_retries = 3, base_delay_ms = 1000, budget = BUDGET, sleeper = |delay| self.waited += delay)]
    fn read(&mut self) -> Option<u32> {
        self.reads += 1;
        (self.reads == 3).then_some(self.reads)
    }

    #[retry(policy = Policy::new(), jitter = equal, seed = 7, sleeper = |delay| { self.waited += delay; ready(()) })]
    async fn read_async(&mut self) -> Result<u32, ()> {
        self.reads += 1;
        if self.reads == 5 { Ok(self.reads) } else { Err(()) }
    }
}

/// Waits on a schedule of its own, and falls back to a sum of what it saw.
fn own_loop() -> Result<u32, u32> {
    let (mut errors, mut waited) = (0, Duration::ZERO);
    retrying!(
        delay = |event| (event.attempt() < 3).then_some(Duration::from_millis(1)),
        sleeper = |delay| waited += delay,
        last_error = last,
        or_else = |_, gave_up| Ok(errors + gave_up.attempt() + waited.subsec_millis()),
        || -> Result<u32, u32> {
            errors += last.unwrap_or(0);
            Err(10)
        }
    )
}

/// Whether the loops ran and waited as they should.
// An exported symbol is the one thing here that needs `unsafe`.
#[unsafe(no_mangle)]
pub extern "C" fn retries_work() -> bool {
    let mut sensor = Sensor::default();
    own_loop() == Ok(20 + 3 + 2)
        && sensor.read() == Some(3)
        && sensor.waited == Duration::from_millis(3100)
        && pin!(sensor.read_async()).poll(&mut Context::from_waker(Waker::noop()))
            == Poll::Ready(Ok(5))
        && (3600..=4100).contains(&sensor.waited.as_millis())
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
