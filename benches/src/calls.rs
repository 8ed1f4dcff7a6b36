//! Instructions and wall time for each call in `cases`.

use crate::{
    Outcome, cases,
    inputs::Inputs,
    output,
    subjects::{IS_OPAQUE, Reply},
    table_header,
};
use std::{
    env,
    hint::black_box,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

type Subject = fn(&Inputs) -> Reply;

const COUNTED_CALLS: u32 = 500;

/// Callgrind counts only what runs inside this function.
#[inline(never)]
fn counted(subject: Subject, inputs: &Inputs, calls: u32) {
    for _ in 0..calls {
        _ = black_box(black_box(subject)(black_box(inputs)));
    }
}

/// Runs the row with this index, counted across all tables.
pub fn run_counted(index: usize) {
    let tables = cases::tables();
    let mut rows = tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row.1)));
    let (table, subject) = rows.nth(index).expect("a row");
    let (inputs, runtime) = (
        Inputs::new(table.failures),
        tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime"),
    );
    // The rows on tokio's timer start a runtime themselves.
    let _inside = (IS_OPAQUE && !table.title.contains("timer")).then(|| runtime.enter());
    let warm_up = if table.pause.is_zero() { COUNTED_CALLS } else { 1 };
    // This also shows that the subject really retries.
    (0..warm_up).for_each(|_| assert_eq!(subject(&inputs), Ok(table.failures)));
    for _ in 0..COUNTED_CALLS {
        counted(subject, &inputs, 1);
        std::thread::sleep(table.pause);
    }
}

fn instructions(program: &Path, index: usize) -> Outcome<f64> {
    let mut callgrind = Command::new("valgrind");
    callgrind.args([
        "--tool=callgrind",
        "--toggle-collect=benches::calls::counted",
        "--callgrind-out-file=/dev/null",
    ]);
    let log = output(callgrind.arg(program).args(["--case", &index.to_string()]))?;
    let count = log
        .lines()
        .find_map(|line| line.split_once("Collected :"))
        .ok_or("no count from callgrind")?
        .1;
    Ok(count.trim().parse::<f64>()? / f64::from(COUNTED_CALLS))
}

/// Nanoseconds per call, over about 5 ms.
fn sample(subject: Subject, inputs: &Inputs) -> f64 {
    let mut calls = 16;
    loop {
        let start = Instant::now();
        counted(subject, inputs, calls);
        if start.elapsed() > Duration::from_millis(5) {
            return start.elapsed().as_secs_f64() * 1e9 / f64::from(calls);
        }
        calls *= 2;
    }
}

pub fn report() -> Outcome {
    report_tables(|_| true)
}

pub fn report_tables(is_selected: impl Fn(&str) -> bool) -> Outcome {
    let opaque = build_with(if cfg!(feature = "traced") { "opaque,traced" } else { "opaque" })?;
    let mut first_index = 0;
    for table in cases::tables() {
        let indices = first_index..first_index + table.rows.len();
        first_index = indices.end;
        if !is_selected(table.title) {
            continue;
        }
        let count =
            |program: &Path| indices.clone().map(|index| instructions(program, index)).collect();
        let [plain, opaque]: [Outcome<Vec<_>>; 2] = [count(&env::current_exe()?), count(&opaque)];
        let (plain, opaque) = (plain?, opaque?);
        // Rows take turns, and each keeps its best time, so that noise hits them alike.
        let (inputs, mut times) = (Inputs::new(table.failures), vec![f64::MAX; plain.len()]);
        for _ in 0..15 {
            for (time, (_, subject)) in times.iter_mut().zip(&table.rows) {
                *time = time.min(sample(*subject, &inputs));
            }
        }
        table_header(&[
            table.title,
            "instructions added",
            "first shape",
            "second shape",
            "ns added",
        ]);
        for (index, (name, _)) in table.rows.iter().enumerate().skip(1) {
            let [plain, opaque, time] =
                [&plain, &opaque, &times].map(|counts| counts[index] - counts[0]);
            println!(
                "| {name} | {:.0} | {plain:.0} | {opaque:.0} | {time:.1} |",
                plain.max(opaque)
            );
        }
    }
    Ok(())
}

/// A feature changes the code, so it needs a build of its own.
fn build_with(features: &str) -> Outcome<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let args =
        ["build", "--quiet", "--release", "--target-dir=target/features", "--features", features];
    output(Command::new(env!("CARGO")).current_dir(root).args(args))?;
    // The next build takes its place.
    let program = root.join("target/features").join(features);
    std::fs::copy(root.join("target/features/release/benches"), &program)?;
    Ok(program)
}

fn run_with(feature: &str, args: &[&str]) -> Outcome {
    print!("{}", output(Command::new(build_with(feature)?).args(args))?);
    Ok(())
}

pub fn report_with_tracing() -> Outcome {
    run_with("traced", &["--table", "sync, "])
}

#[cfg(not(feature = "allocations"))]
pub fn report_allocations() -> Outcome {
    run_with("allocations", &["--allocations"])
}

#[cfg(feature = "allocations")]
pub fn report_allocations() -> Outcome {
    let is_selected = |table: &cases::Table| {
        ["middleware", "layer", "stream", "chunk", "timer"]
            .iter()
            .any(|title| table.title.contains(title))
    };
    for table in cases::tables().into_iter().filter(is_selected) {
        let inputs = Inputs::new(table.failures);
        let count = |subject: Subject| {
            counted(subject, &inputs, 1);
            allocation_counter::measure(|| counted(subject, &inputs, 1)).count_total
        };
        table_header(&[table.title, "allocations added"]);
        for (name, subject) in &table.rows[1..] {
            println!("| {name} | {} |", count(*subject) - count(table.rows[0].1));
        }
    }
    Ok(())
}

pub fn report_threads() -> Outcome {
    table_header(&["one shared breaker or budget, ns per call", "1 thread", "2 threads"]);
    for (name, subject) in
        cases::breaker_and_budget_success().into_iter().chain(cases::rate_success().split_off(1))
    {
        let [one, two] = [1, 2].map(|threads| {
            let mut times: Vec<f64> = (0..15).map(|_| contended(subject, threads)).collect();
            // The median, because the best run is one where the threads missed each other.
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        });
        println!("| {name} | {one:.1} | {two:.1} |");
    }
    Ok(())
}

fn contended(subject: Subject, threads: usize) -> f64 {
    const CALLS: u32 = 3_000_000;
    let start = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| counted(subject, &Inputs::new(0), CALLS));
        }
    });
    start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
}
