//! One caller for each edition. It renames the dependency, and runs on smol without tokio.

#![deny(warnings)]

use renamed::{retry, CircuitBreaker, Policy, RetryBudget};
use std::{cell::RefCell, future::Future, io, time::Duration};

struct Client {
    policy: Policy,
    breaker: CircuitBreaker,
    budget: RetryBudget,
    sent: Vec<String>,
}

impl Client {
    #[retry(crate = renamed, policy = self.policy, timeout_ms = 5, breaker = self.breaker, budget = self.budget,
            on_retry = |event| self.sent.push(event.attempt().to_string()))]
    async fn send(&mut self, text: String) -> io::Result<usize> {
        self.sent.push(text);
        if self.sent.len() == 1 {
            smol::future::pending::<()>().await;
        }
        Ok(self.sent.len())
    }
}

#[test]
fn an_async_method() {
    let mut client = Client {
        policy: Policy::new().base_delay(Duration::from_millis(1)),
        breaker: CircuitBreaker::new(5, Duration::from_secs(1)),
        budget: RetryBudget::new(5, 0.1),
        sent: Vec::new(),
    };
    assert_eq!(smol::block_on(client.send("hi".into())).unwrap(), 3);
    assert_eq!(client.sent, ["hi", "1", "hi"]);
}

#[test]
fn a_returned_future_and_a_sleeper() {
    #[retry(crate = renamed, base_delay_ms = 1, sleeper = renamed::sleep_async)]
    fn count(runs: &mut u32, pair: (String, u32)) -> impl Future<Output = Option<String>> + '_ {
        let expected = pair.1;
        async move {
            *runs += 1;
            if *runs == expected {
                Some(pair.0)
            } else {
                None
            }
        }
    }
    assert_eq!(smol::block_on(count(&mut 0, ("done".into(), 3))).as_deref(), Some("done"));
}

/// Edition 2024 drops a tail's temporaries before the locals, and earlier ones after them.
#[test]
fn the_body_keeps_the_drop_order_of_its_edition() {
    struct Noisy<'a>(&'static str, &'a RefCell<Vec<&'static str>>);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }
    fn plain(log: &RefCell<Vec<&'static str>>) -> Option<usize> {
        let _local = Noisy("local", log);
        Some(Noisy("temporary", log).0.len())
    }
    #[retry(crate = renamed)]
    fn retried(log: &RefCell<Vec<&'static str>>) -> Option<usize> {
        let _local = Noisy("local", log);
        Some(Noisy("temporary", log).0.len())
    }
    let (expected, actual) = (RefCell::default(), RefCell::default());
    assert_eq!((plain(&expected), &expected), (retried(&actual), &actual));
}
