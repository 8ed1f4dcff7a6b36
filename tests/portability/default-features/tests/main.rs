//! Tests of the main workspace that need no `FakeClock`.

#[path = "../../../common/fixtures.rs"]
mod common;
#[path = "../../../protection/failure_rate.rs"]
mod failure_rate;
#[path = "../../../protection/load.rs"]
mod load;
#[path = "../../../attribute/returned_futures.rs"]
mod returned_futures;
#[path = "../../../policy/timeouts.rs"]
mod timeouts;
