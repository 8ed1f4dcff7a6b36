//! Several threads add to one counter in a SQLite file, and lose no update.

use retry_core::retrying;
use rusqlite::{Connection, ErrorCode::DatabaseBusy};
use std::{path::Path, thread, time::Duration};

const THREADS: u32 = 4;
const UPDATES: u32 = 50;

/// Returns how often it found the database busy.
fn add_to_counter(path: &Path) -> rusqlite::Result<u32> {
    let db = Connection::open(path)?;
    // Leaves all the waiting to the loop.
    db.busy_timeout(Duration::ZERO)?;
    let mut retries = 0;
    for _ in 0..UPDATES {
        // A busy statement has changed nothing, so it is safe to repeat.
        retrying!(
            max_retries = u32::MAX,
            max_elapsed_ms = 60_000,
            base_delay_ms = 1,
            max_delay_ms = 50,
            jitter = equal,
            when = |error| error.sqlite_error_code() == Some(DatabaseBusy),
            on_retry = |_| retries += 1,
            || db.execute("UPDATE counter SET value = value + 1", [])
        )?;
    }
    Ok(retries)
}

fn main() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("counter.db");
    let db = Connection::open(&path)?;
    db.execute_batch("CREATE TABLE counter (value INTEGER); INSERT INTO counter VALUES (0)")?;

    let retries: rusqlite::Result<u32> = thread::scope(|threads| {
        let workers: Vec<_> =
            (0..THREADS).map(|_| threads.spawn(|| add_to_counter(&path))).collect();
        workers.into_iter().map(|worker| worker.join().expect("no panic")).sum()
    });
    let value: u32 = db.query_row("SELECT value FROM counter", [], |row| row.get(0))?;
    println!("the counter is {value} after {} retries", retries?);
    anyhow::ensure!(value == THREADS * UPDATES, "an update was lost");
    Ok(())
}
