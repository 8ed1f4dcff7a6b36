use retry_core::retrying;
use rusqlite::{Connection, ErrorCode::DatabaseBusy};

fn count(db: &Connection) -> rusqlite::Result<usize> {
    db.busy_timeout(std::time::Duration::ZERO)?;
    retrying!(max_retries = 20, base_delay_ms = 2, max_delay_ms = 200, jitter = equal,
              when = |error| error.sqlite_error_code() == Some(DatabaseBusy),
              || db.execute("UPDATE counter SET value = value + 1", []))
}
