//! A seeded simulation of 1 000 clients through an outage, on tokio's paused time.

use crate::{Outcome, subjects::Fault, table_header};
use plotters::prelude::*;
use retry_core::{CircuitBreaker, Jitter, Policy, RetryBudget, retry};
use std::{cell::RefCell, ops::Range, rc::Rc, time::Duration};
use tokio::{
    task::{LocalSet, spawn_local},
    time::{Instant, sleep, sleep_until},
};

const CLIENTS: u64 = 1000;
const SECONDS: usize = 130;
const OUTAGE_START: usize = 10;
/// The plot shows the second.
const OUTAGE_LENGTHS: [usize; 4] = [5, 15, 25, 45];
const PLOTTED_SECONDS: usize = 70;
/// Requests per second, enforced in each tenth of a second.
const CAPACITY: u32 = 1000;
/// Each client starts a call after a random pause of up to this, so 500 start per second.
const LONGEST_PAUSE_MS: u64 = 4000;

struct Server {
    start: Instant,
    outage: Range<usize>,
    requests_per_tenth: RefCell<Vec<u32>>,
    failed_calls: RefCell<u32>,
}

impl Server {
    fn handle(&self) -> Result<(), Fault> {
        let tenth = (self.start.elapsed().as_millis() / 100) as usize;
        let requests = &mut self.requests_per_tenth.borrow_mut()[tenth];
        *requests += 1;
        if self.outage.contains(&(tenth / 10)) || *requests > CAPACITY / 10 {
            Err(Fault(1))
        } else {
            Ok(())
        }
    }
}

struct Client {
    server: Rc<Server>,
    policy: Policy,
    breaker: Rc<CircuitBreaker>,
    budget: RetryBudget,
}

impl Client {
    #[retry(policy = self.policy, seed = seed, breaker = self.breaker, budget = self.budget,
            on_give_up = |_| *self.server.failed_calls.borrow_mut() += 1)]
    async fn call(self: Rc<Self>, seed: u64) -> Result<(), Fault> {
        self.server.handle()
    }

    async fn run(self: Rc<Self>, mut random: fastrand::Rng) {
        // The outage cuts every connection, so every client also calls at that instant.
        let (client, seed) = (self.clone(), random.u64(..));
        spawn_local(async move {
            sleep_until(client.server.start + Duration::from_secs(OUTAGE_START as u64)).await;
            client.call(seed).await
        });
        sleep(Duration::from_millis(random.u64(..LONGEST_PAUSE_MS / 2))).await;
        loop {
            spawn_local(self.clone().call(random.u64(..)));
            sleep(Duration::from_millis(random.u64(..LONGEST_PAUSE_MS))).await;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Controls {
    None,
    /// A breaker and a budget for each client.
    Own,
    SharedBreaker,
}

/// Requests in each second, and the calls that failed.
fn simulate(policy: Policy, controls: Controls, length: usize) -> Outcome<(Vec<u32>, u32)> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    Ok(LocalSet::new().block_on(&runtime, async {
        let server = Rc::new(Server {
            start: Instant::now(),
            outage: OUTAGE_START..OUTAGE_START + length,
            requests_per_tenth: vec![0; SECONDS * 10 + 1].into(),
            failed_calls: 0.into(),
        });
        let (window, cooldown) = (Duration::from_secs(10), Duration::from_secs(5));
        let shared = Rc::new(CircuitBreaker::failure_rate(0.5, 20, window, cooldown));
        let (failures, tokens) =
            if controls == Controls::Own { (5, 3) } else { (u32::MAX, u32::MAX) };
        for seed in 0..CLIENTS {
            let client = Client {
                server: server.clone(),
                policy: policy.max_retries(5),
                breaker: match controls {
                    Controls::SharedBreaker => shared.clone(),
                    _ => Rc::new(CircuitBreaker::new(failures, cooldown)),
                },
                budget: RetryBudget::new(tokens, 0.1),
            };
            spawn_local(Rc::new(client).run(fastrand::Rng::with_seed(seed)));
        }
        sleep(Duration::from_secs(SECONDS as u64)).await;
        let tenths = server.requests_per_tenth.take();
        let per_second = tenths.chunks_exact(10).map(|tenths| tenths.iter().sum()).collect();
        (per_second, server.failed_calls.take())
    }))
}

pub fn report() -> Outcome {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/outage.svg");
    let canvas = SVGBackend::new(path, (860, 420)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let top = 4000;
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(0..PLOTTED_SECONDS, 0..top)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .x_desc("seconds (the outage is shaded)")
        .y_desc("requests per second")
        .label_style(("sans-serif", 16))
        .draw()?;
    chart.draw_series([Rectangle::new(
        [(OUTAGE_START, 0), (OUTAGE_START + OUTAGE_LENGTHS[1], top)],
        BLACK.mix(0.07).filled(),
    )])?;
    let mut draw = |name: &str, requests: Vec<u32>, style: ShapeStyle| -> Outcome {
        let series = chart.draw_series(LineSeries::new(
            requests.into_iter().take(PLOTTED_SECONDS).enumerate(),
            style,
        ))?;
        series
            .label(name.replace('`', ""))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        Ok(())
    };
    draw("capacity", vec![CAPACITY; SECONDS], BLACK.stroke_width(1))?;

    let columns = OUTAGE_LENGTHS.map(|length| format!("{length} s"));
    let title = "failed calls / peak requests a second / seconds over capacity afterwards";
    table_header(
        &[title].into_iter().chain(columns.iter().map(String::as_str)).collect::<Vec<_>>(),
    );
    let with = |jitter| Policy::new().jitter(jitter);
    let doubled = |jitter| with(jitter).base_delay(Duration::from_secs(2));
    for (name, policy, controls, color) in [
        ("`none`", with(Jitter::None), Controls::None, None),
        ("`deterministic`, the default", Policy::new(), Controls::None, Some(RGBColor(213, 94, 0))),
        ("`proportional`", with(Jitter::Proportional), Controls::None, None),
        ("`full`", with(Jitter::Full), Controls::None, None),
        ("`equal`", with(Jitter::Equal), Controls::None, None),
        ("`proportional` from twice the base", doubled(Jitter::Proportional), Controls::None, None),
        ("`full` from twice the base", doubled(Jitter::Full), Controls::None, None),
        (
            "`equal` from twice the base",
            doubled(Jitter::Equal),
            Controls::None,
            Some(RGBColor(0, 114, 178)),
        ),
        ("the same, with a breaker and a budget each", doubled(Jitter::Equal), Controls::Own, None),
        (
            "the same, with one shared failure-rate breaker",
            doubled(Jitter::Equal),
            Controls::SharedBreaker,
            Some(RGBColor(0, 158, 115)),
        ),
    ] {
        print!("| {name} |");
        for length in OUTAGE_LENGTHS {
            let (requests, failed) = simulate(policy, controls, length)?;
            let peak = requests.iter().max().unwrap_or(&0);
            let overloaded =
                requests[OUTAGE_START + length..].iter().filter(|count| **count > CAPACITY);
            print!(" {failed} / {peak} / {} |", overloaded.count());
            if let Some(color) = color.filter(|_| length == OUTAGE_LENGTHS[1]) {
                draw(name, requests, color.stroke_width(2))?;
            }
        }
        println!();
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .border_style(BLACK)
        .draw()?;
    Ok(canvas.present()?)
}
