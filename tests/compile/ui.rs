//! Each mistake gives one error, at the mistake. `TRYBUILD=overwrite` rewrites the snapshots.

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the snapshots hold the wording of rustc 1.95")]
fn mistakes() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}

#[test]
fn each_snapshot_holds_exactly_one_error() {
    let list = |directory| std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    for file in list(std::path::PathBuf::from("tests/ui")).flat_map(list) {
        if file.extension().is_some_and(|extension| extension == "rs") {
            let snapshot = std::fs::read_to_string(file.with_extension("stderr")).unwrap();
            assert_eq!(
                snapshot.lines().filter(|line| line.starts_with("error")).count(),
                1,
                "{file:?}"
            );
        }
    }
}
