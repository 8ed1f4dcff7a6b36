//! What the attribute costs the compiler, measured on generated crates.

use crate::{Outcome, output, table_header};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const OURS: &str =
    concat!("retry-core = { path = '", env!("CARGO_MANIFEST_DIR"), "/../retry-core' }");
const BACKON_MACROS: &str = "backon = '1.7'\nbackon-macros = '1'";
const TOKIO: &str = "tokio = { version = '1', features = ['rt', 'time'] }";
const ATTRIBUTE: &str = "#[retry_core::retry(max_retries = 3, base_delay_ms = 1000)]";
const WITH: &str = "#[retry_core::retry(with = client.retry)]";
const WITH_FILTER: &str =
    "#[retry_core::retry(with = client.retry, when = |error| error.len() < 9)]";
const BACKON: &str = "#[backon_macros::backon]";
const PRELUDE: &str = "type Reply = Result<u64, String>;
    pub struct Link(pub u64);
    pub struct Client { pub retry: retry_core::Retry<String> }
    async fn fetch<T>(id: T) -> Reply { std::hint::black_box(id); std::hint::black_box(Ok(1)) }\n";

pub fn report() -> Outcome {
    let project = Project::new("check", &[OURS, BACKON_MACROS, TOKIO].join("\n"))?;
    many_functions(&project)?;
    long_bodies(&project)?;
    cold_builds()
}

fn many_functions(project: &Project) -> Outcome {
    const BODY: &str = "let value = fetch(id).await?; Ok(value + 1)";
    const HAND_LOOP: &str = "let mut retries = 0;
        loop {
            let reply: Reply = async { let value = fetch(id).await?; Ok(value + 1) }.await;
            match reply { Err(_) if retries < 3 => {} reply => return reply }
            tokio::time::sleep(std::time::Duration::from_millis((1000 << retries).min(30_000))).await;
            retries += 1;
        }";
    const PLAIN: (&str, &str) = ("(id: u64)", BODY);
    const HARD: (&str, &str) = ("(id: String, link: &mut Link)", "link.0 += 1; fetch(id).await");
    // backon-macros needs a named lifetime and a clone by hand, or else arguments that it can copy.
    const CONTEXT: &str = "#[backon_macros::backon(context = true)]";
    const CLONING: (&str, &str) =
        ("<'a>(id: String, link: &'a mut Link)", "link.0 += 1; fetch(id.clone()).await");
    const BORROWING: (&str, &str) =
        ("(id: &str, link: &Link)", "let _ = link.0 + 1; fetch(id.to_owned()).await");
    let tables = [
        (
            "`cargo check`, 500 async functions",
            vec![
                ("bare", "", PLAIN),
                ("`#[retry]`", ATTRIBUTE, PLAIN),
                ("`#[retry]`, `with`", WITH, ("(client: &Client, id: u64)", BODY)),
                ("hand loop", "", ("(id: u64)", HAND_LOOP)),
                ("backon-macros", BACKON, PLAIN),
            ],
        ),
        (
            "the same, with a consumed `String` and a `&mut` each",
            vec![
                ("bare", "", HARD),
                ("`#[retry]`", ATTRIBUTE, HARD),
                ("backon-macros, `context = true`", CONTEXT, CLONING),
                ("backon-macros, with a `&str` and a `&` instead", BACKON, BORROWING),
            ],
        ),
    ];
    for (title, variants) in tables {
        let sources = variants.iter().map(|(_, attribute, (inputs, body))| {
            let function =
                |n| format!("{attribute}\npub async fn f{n}{inputs} -> Reply {{ {body} }}\n");
            PRELUDE.to_owned() + &(0..500).map(function).collect::<String>()
        });
        let times = project.best_check_times(&sources.collect::<Vec<_>>())?;
        table_header(&[title, "seconds added"]);
        for ((name, ..), time) in variants.iter().zip(&times).skip(1) {
            println!("| {name} | {:.2} |", time - times[0]);
        }
    }
    Ok(())
}

/// The growth of a program from 10 functions to 110, so that what they share does not count.
pub fn report_code_size() -> Outcome {
    let project = Project::new("size", &[OURS, BACKON_MACROS].join("\n"))?;
    let code_bytes = |attribute: &str, count: u32| -> Outcome<i64> {
        let function = |n| {
            format!(
                "{attribute}\nasync fn f{n}(client: &Client) -> Reply {{ Ok(fetch((client, {n})).await? + {n}) }}\n"
            )
        };
        let (functions, calls): (String, String) =
            (0..count).map(|n| (function(n), format!("keep(Box::pin(f{n}(client)));"))).unzip();
        let keep = "fn keep(call: std::pin::Pin<Box<dyn Future<Output = Reply>>>) { _ = std::hint::black_box(call) }";
        fs::write(
            project.0.join("src/main.rs"),
            format!(
                "{PRELUDE}{functions}{keep}\nfn main() {{ let client = &*Box::leak(Box::new(Client {{ retry: Default::default() }})); {calls} }}"
            ),
        )?;
        project.cargo(&["build", "--release"])?;
        let sections =
            output(Command::new("size").arg("-A").arg(project.0.join("target/release/size")))?;
        let text =
            sections.lines().find_map(|line| line.strip_prefix(".text")?.split_whitespace().next());
        Ok(text.ok_or("no .text section")?.parse()?)
    };
    let each =
        |attribute| Outcome::Ok((code_bytes(attribute, 110)? - code_bytes(attribute, 10)?) / 100);
    let bare = each("")?;
    table_header(&["machine code for each async function", "bytes added"]);
    for (name, attribute) in [
        ("`#[retry]`", ATTRIBUTE),
        ("`#[retry]`, `with`", WITH),
        ("`#[retry]`, `with` and `when`", WITH_FILTER),
        ("backon-macros", BACKON),
    ] {
        println!("| {name} | {} |", each(attribute)? - bare);
    }
    Ok(())
}

/// The worst case: the macro must parse the body and look for moves.
fn long_bodies(project: &Project) -> Outcome {
    const METHODS: u32 = 10;
    table_header(&["expansion of one body", "ms", "µs per line"]);
    for lines in [200, 2000] {
        let body: String =
            (0..lines).map(|n| format!("let v{n} = self.0 + text.len() * {n};\n")).collect();
        // Once `#[retry]` has run, `#[test]` discards the function unchecked.
        let sources = ["", ATTRIBUTE].map(|attribute| {
            let method = format!("{attribute}\n#[test]\nfn f(mut self, text: String) -> Option<String> {{ {body} Some(text) }}\n");
            method.repeat(METHODS as usize)
        });
        let times = project.best_check_times(&sources)?;
        let seconds = (times[1] - times[0]) / f64::from(METHODS);
        println!(
            "| {lines} lines | {:.1} | {:.0} |",
            seconds * 1e3,
            seconds * 1e6 / f64::from(lines)
        );
    }
    Ok(())
}

fn cold_builds() -> Outcome {
    table_header(&["cold debug build, default features", "seconds"]);
    for (name, dependencies) in [
        ("retry-core", OURS),
        ("backon with backon-macros", BACKON_MACROS),
        ("retry-if", "retry-if = '0.3'"),
        ("backon", "backon = '1.7'"),
        ("tokio-retry", "tokio-retry = '0.3.2'"),
    ] {
        let project = Project::new("cold", dependencies)?;
        let mut best = f64::MAX;
        for _ in 0..3 {
            project.cargo(&["clean"])?;
            best = best.min(project.cargo(&["build"])?);
        }
        println!("| {name} | {best:.1} |");
    }
    Ok(())
}

struct Project(PathBuf);

impl Project {
    fn new(name: &str, dependencies: &str) -> Outcome<Self> {
        let directory = Path::new(ROOT).join("target").join(name);
        fs::create_dir_all(directory.join("src"))?;
        let manifest = format!(
            "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{dependencies}\n"
        );
        fs::write(directory.join("Cargo.toml"), manifest)?;
        fs::write(directory.join("src/lib.rs"), "")?;
        fs::copy(Path::new(ROOT).join("Cargo.lock"), directory.join("Cargo.lock"))?;
        let project = Self(directory);
        project.cargo(&["fetch"])?;
        Ok(project)
    }

    /// Seconds.
    fn cargo(&self, args: &[&str]) -> Outcome<f64> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(args)
            .current_dir(&self.0)
            .env("CARGO_INCREMENTAL", "0")
            .env_remove("CARGO_TARGET_DIR");
        let start = Instant::now();
        output(&mut cargo)?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// The sources take turns, and each keeps its best time.
    fn best_check_times(&self, sources: &[String]) -> Outcome<Vec<f64>> {
        let mut times = vec![f64::MAX; sources.len()];
        for _ in 0..7 {
            for (time, source) in times.iter_mut().zip(sources) {
                fs::write(self.0.join("src/lib.rs"), source)?;
                *time = time.min(self.cargo(&["check"])?);
            }
        }
        Ok(times)
    }
}
