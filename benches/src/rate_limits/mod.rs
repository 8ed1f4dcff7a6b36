//! Batches of calls through limits that the client does not know, on tokio's paused time.

mod aws;
mod batch;
mod scenarios;
mod server;

use crate::{Outcome, table_header};
use batch::{create_backoff_client, create_ideal_client, create_throttled_client, run_batch};
use plotters::prelude::*;
use scenarios::{KINDS, draw_scenario};
use server::Limit;

/// The throttle was tuned on the seeds below 600. This one was drawn at random afterwards.
const FIRST_SEED: u64 = 3652532;
const DRAW_COUNT: u64 = 6;

const CLIENTS: [(&str, batch::ClientFactory); 3] = [
    ("throttle", create_throttled_client),
    ("AWS SDK", aws::create_aws_client),
    ("backoff alone", create_backoff_client),
];

struct Measures {
    failed_count: u32,
    rejected_count: f64,
    /// The duration over that of the ideal client.
    slowdown: f64,
}

pub fn report() -> Outcome {
    let title = "failed calls / rejected requests / duration over the ideal (worst)";
    table_header(&[title, CLIENTS[0].0, CLIENTS[1].0, CLIENTS[2].0]);
    let mut all_runs = Vec::new();
    for kind in KINDS {
        let runs = Vec::from_iter((FIRST_SEED..FIRST_SEED + DRAW_COUNT).map(|seed| {
            let scenario = draw_scenario(kind, seed);
            let ideal_seconds = run_batch(&scenario, create_ideal_client).seconds;
            CLIENTS.map(|(_, create_client)| {
                let record = run_batch(&scenario, create_client);
                let rejected_count = record.count_rejected().max(1) as f64;
                Measures {
                    failed_count: record.failed_count,
                    rejected_count,
                    slowdown: record.seconds / ideal_seconds,
                }
            })
        }));
        print_row(kind, &runs);
        all_runs.extend(runs);
    }
    print_row("all", &all_runs);
    draw_plot()
}

fn print_row(title: &str, runs: &[[Measures; 3]]) {
    print!("| {title} |");
    for index in 0..CLIENTS.len() {
        let measures = || runs.iter().map(|run| &run[index]);
        let compute_mean = |get: fn(&Measures) -> f64| {
            (measures().map(|run| get(run).ln()).sum::<f64>() / runs.len() as f64).exp()
        };
        let failed_count: u32 = measures().map(|run| run.failed_count).sum();
        let worst = measures().map(|run| run.slowdown).fold(0.0, f64::max);
        let (rejected_count, slowdown) =
            (compute_mean(|run| run.rejected_count), compute_mean(|run| run.slowdown));
        print!(" {failed_count} / {rejected_count:.0} / {slowdown:.2} ({worst:.2}) |");
    }
    println!();
}

fn draw_plot() -> Outcome {
    const BIN_SECONDS: usize = 2;
    let scenario = draw_scenario("falls and rises", FIRST_SEED);
    let Limit::Bucket { steps, .. } = &scenario.settings.limit else {
        return Err("not a token bucket".into());
    };
    let records = [0, 1].map(|index| run_batch(&scenario, CLIENTS[index].1));
    let (end, top) = (records[0].seconds.max(records[1].seconds), steps[0].1 * 1.6);

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/rate-limit.svg");
    let canvas = SVGBackend::new(path, (860, 380)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas);
    let mut chart = chart
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(0.0..end, 0.0..top)?;
    let format_label = |value: &f64| format!("{value:.0}");
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .x_desc("seconds")
        .y_desc("requests per second")
        .x_label_formatter(&format_label)
        .y_label_formatter(&format_label)
        .label_style(("sans-serif", 16))
        .draw()?;

    let step_ends = steps.iter().skip(1).map(|step| step.0).chain([end]);
    let limit =
        steps.iter().zip(step_ends).flat_map(|(&(start, rate), end)| [(start, rate), (end, rate)]);
    let mut lines = vec![("limit".to_owned(), Vec::from_iter(limit), BLACK.stroke_width(1))];
    for (index, color) in [(1, RGBColor(213, 94, 0)), (0, RGBColor(0, 114, 178))] {
        let mut counts = vec![0.0; records[index].seconds as usize / BIN_SECONDS + 1];
        for (second, _) in &records[index].server.lock().requests {
            counts[*second as usize / BIN_SECONDS] += 1.0;
        }
        let points = counts.iter().zip((0..).step_by(BIN_SECONDS));
        let points =
            points.map(|(count, second)| (f64::from(second) + 1.0, count / BIN_SECONDS as f64));
        let name = format!("{}, {} rejected", CLIENTS[index].0, records[index].count_rejected());
        lines.push((name, points.collect(), color.stroke_width(2)));
    }
    for (name, points, style) in lines {
        let series = chart.draw_series(LineSeries::new(points, style))?;
        series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperMiddle)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(canvas.present()?)
}
