//! The manual's recipe for a busy SQLite file.

use retry_core::testing::FakeClock;
use std::time::Duration;

include!("recipe.rs");

#[test]
fn the_manual_shows_the_code_that_is_tested() {
    assert!(include_str!("../../../../docs/databases.md").contains(include_str!("recipe.rs")));
}

#[test]
fn the_loop_does_all_the_waiting_for_a_locked_file() {
    let directory = tempfile::tempdir().unwrap();
    let [db, other] = [(); 2].map(|()| Connection::open(directory.path().join("a.db")).unwrap());
    let setup = "CREATE TABLE counter (value INTEGER); INSERT INTO counter VALUES (0)";
    other.execute_batch(&format!("{setup}; BEGIN EXCLUSIVE")).unwrap();

    let clock = FakeClock::new();
    assert_eq!(clock.run(|| count(&db)).unwrap_err().sqlite_error_code(), Some(DatabaseBusy));
    assert_eq!(clock.sleeps().len(), 20);
    assert!(clock.sleeps().iter().sum::<Duration>() < Duration::from_secs(3));

    other.execute_batch("COMMIT").unwrap();
    assert_eq!(db.pragma_query_value(None, "busy_timeout", |row| row.get(0)), Ok(0));
    assert_eq!(count(&db), Ok(1));
}
