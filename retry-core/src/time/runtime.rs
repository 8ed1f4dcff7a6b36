//! All uses of tokio's runtime, and their fallbacks. Its clock and timer panic on `wasm32-unknown-unknown`.

pub(crate) use chosen::*;

#[cfg(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
mod chosen {
    use core::{pin::Pin, time::Duration};
    use std::boxed::Box;
    use tokio::task::coop::{Unconstrained, unconstrained};

    // Outside a runtime it is the system's clock.
    pub(crate) use tokio::time::Instant;

    /// Boxed, to keep the large timer out of futures that never wait. Unconstrained, or a body
    /// that uses up the task's cooperative budget on every poll would hold it back.
    pub(crate) type RuntimeSleep = Pin<Box<Unconstrained<tokio::time::Sleep>>>;

    /// `None` outside a runtime.
    pub(crate) fn runtime_sleep(delay: Duration) -> Option<RuntimeSleep> {
        let is_inside = tokio::runtime::Handle::try_current().is_ok();
        is_inside.then(|| Box::pin(unconstrained(tokio::time::sleep(delay))))
    }

    pub(crate) use tokio::task::{Id as Task, try_id as current_task};
}

#[cfg(not(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown")))))]
mod chosen {
    pub(crate) use web_time::Instant;

    pub(crate) type RuntimeSleep = core::future::Pending<()>;

    pub(crate) fn runtime_sleep(_: core::time::Duration) -> Option<RuntimeSleep> {
        None
    }

    pub(crate) type Task = ();

    pub(crate) fn current_task() -> Option<Task> {
        None
    }
}
