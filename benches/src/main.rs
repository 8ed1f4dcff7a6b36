//! Measures `#[retry]`, a hand-written loop and the peers side by side, and prints Markdown.
//!
//! With no argument it runs every section. Counting instructions needs valgrind.

mod build_time;
mod calls;
mod cases;
mod chunks;
mod download;
mod events;
mod hedging;
mod inputs;
mod layers;
mod memory;
mod middleware;
mod outage;
mod rate_limits;
mod streams;
mod subjects;

use std::{env, error::Error, process::Command};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Section = fn() -> Outcome;

const SECTIONS: &[(&str, Section)] = &[
    ("rate_limits", rate_limits::report),
    ("hedging", hedging::report),
    ("calls", calls::report),
    ("tracing", calls::report_with_tracing),
    ("threads", calls::report_threads),
    ("allocations", calls::report_allocations),
    ("memory", memory::report),
    ("download", download::report),
    ("events", events::report),
    ("build", build_time::report),
    ("code", build_time::report_code_size),
    ("outage", outage::report),
];

fn main() -> Outcome {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--case", index] => calls::run_counted(index.parse()?),
        ["--tasks", name] => memory::print_bytes_per_task(name)?,
        ["--allocations"] => calls::report_allocations()?,
        ["--table", ref titles @ ..] => {
            calls::report_tables(|table| titles.iter().any(|title| table.contains(title)))?
        }
        ref expected => {
            if let Some(unknown) =
                expected.iter().find(|name| SECTIONS.iter().all(|(known, _)| known != *name))
            {
                let known: Vec<_> = SECTIONS.iter().map(|(name, _)| name).collect();
                return Err(format!("no section `{unknown}`; choose from {known:?}").into());
            }
            for (name, report) in
                SECTIONS.iter().filter(|(name, _)| expected.is_empty() || expected.contains(name))
            {
                println!("\n## {name}");
                report()?;
            }
        }
    }
    Ok(())
}

/// Runs a command, and returns all that it printed.
fn output(command: &mut Command) -> Outcome<String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() {
        Ok(text)
    } else {
        Err(format!("{command:?} failed:\n{text}").into())
    }
}

fn table_header(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}
