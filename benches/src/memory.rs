//! The size of each future, and the memory of 100 000 tasks in backoff.

use crate::{
    Outcome, output,
    subjects::{Reply, Service, each_async_subject},
    table_header,
};
use std::{env, fs, process::Command, time::Duration};

const TASKS: u64 = 100_000;

pub fn report() -> Outcome {
    macro_rules! size {
        ($name:literal, $subject:ident) => {
            ($name, size_of_val(&$subject(&Service::failing(0))))
        };
    }
    let [(_, bare), wrappers @ ..] = each_async_subject!(size);
    table_header(&["memory", "bytes added to a tiny future", "bytes per task in backoff"]);
    for (name, size) in wrappers {
        // A process each, so that none reuses what another has freed.
        let per_task = output(Command::new(env::current_exe()?).args(["--tasks", name]))?;
        println!("| {name} | {} | {} |", size - bare, per_task.trim());
    }
    Ok(())
}

pub fn print_bytes_per_task(expected: &str) -> Outcome {
    macro_rules! run_if_wanted {
        ($name:literal, $subject:ident) => {
            ($name == expected).then(|| bytes_per_task($subject))
        };
    }
    let bytes = each_async_subject!(run_if_wanted)
        .into_iter()
        .flatten()
        .next()
        .ok_or("no such subject")??;
    println!("{bytes}");
    Ok(())
}

fn bytes_per_task<F: Future<Output = Reply> + 'static>(
    subject: fn(&'static Service) -> F,
) -> Outcome<u64> {
    let service = &*Box::leak(Box::new(Service::failing(u64::MAX)));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let before = resident_bytes()?;
        for _ in 0..TASKS {
            tokio::task::spawn_local(subject(service));
        }
        // Paused time moves only once every task is in its first delay.
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok((resident_bytes()? - before) / TASKS)
    })
}

fn resident_bytes() -> Outcome<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(kibibytes.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}
