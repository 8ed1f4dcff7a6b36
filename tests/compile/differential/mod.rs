//! Generated functions, each compiled with and without the attribute or `retrying!`, which may
//! reject one. Otherwise a success must equal one plain call, and a failure and then a success two.
//!
//! `BATCHES=17 cargo test --test compile differential -- --nocapture` runs more than the one batch.

mod generate;

use generate::Case;
use std::{collections::BTreeSet, env, fs, path::Path, process::Command};

const BATCH: u64 = 800;

#[test]
fn an_annotated_function_is_rejected_or_does_what_the_plain_one_does() {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential");
    create(&project);
    let (mut valid, mut accepted, mut differences) = (0, 0, Vec::new());
    for batch in 0..env::var("BATCHES").map_or(1, |batches| batches.parse().unwrap()) {
        let mut cases: Vec<Case> = (batch * BATCH..(batch + 1) * BATCH).map(Case::new).collect();
        retain_compiling(&project, &mut cases, Case::plain_alone);
        valid += cases.len();
        retain_compiling(&project, &mut cases, Case::both);
        accepted += cases.len();

        let run = cargo(&project, "run").output().unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        let results = String::from_utf8(run.stdout).unwrap();
        assert_eq!(results.lines().count(), cases.len());
        for (case, result) in cases.iter().zip(results.lines()).filter(|pair| pair.1 != "same") {
            differences.push(format!("{}\n{result}", case.annotated()));
        }
    }
    println!("{valid} valid functions, of which the attribute took {accepted}");
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n\n"));
    assert!(valid > 250 && accepted > valid / 2, "too few to show anything");
}

fn create(project: &Path) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manifest = format!(
        "package = {{ name = 'differential', edition = '2024' }}\n\
         dependencies.retry-core = {{ path = {:?}, default-features = false, features = ['std'] }}\n\
         profile.dev = {{ debug = false, incremental = false }}\n\
         [workspace]",
        root.join("retry-core"),
    );
    fs::create_dir_all(project.join("src")).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::write(project.join("src/world.rs"), include_str!("world.rs")).unwrap();
    fs::copy(root.join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
}

fn cargo(project: &Path, command: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([command, "--quiet", "--offline", "--message-format=short", "--target-dir=target"]);
    cargo.current_dir(project);
    cargo
}

/// Each case has a line of its own, so an error's line says whose it is. One error can hide
/// another, so this goes on until there are none.
fn retain_compiling(project: &Path, cases: &mut Vec<Case>, source: fn(&Case) -> String) {
    loop {
        let lines: String = cases.iter().map(|case| source(case) + "\n").collect();
        let calls: String = cases.iter().map(|case| format!("c{}::run();", case.seed)).collect();
        let main = format!("#![allow(warnings)] mod world; fn main() {{ {calls} }}\n{lines}");
        fs::write(project.join("src/main.rs"), main).unwrap();

        let check = cargo(project, "check").output().unwrap();
        if check.status.success() {
            return;
        }
        let errors = String::from_utf8(check.stderr).unwrap();
        let line = |text: &str| text.strip_prefix("src/main.rs:")?.split(':').next()?.parse().ok();
        let failed: BTreeSet<usize> = errors.lines().filter_map(line).collect();
        assert!(failed.first().is_some_and(|line| *line > 1), "{errors}");
        let mut lines = 2..;
        cases.retain(|_| !failed.contains(&lines.next().unwrap()));
    }
}
