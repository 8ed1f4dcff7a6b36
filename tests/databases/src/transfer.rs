use retry_core::{TimedOut, retry};
use sqlx::{PgConnection, PgPool, query};

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    /// The server has undone the transaction, so it is safe to repeat.
    #[error("the transfer lost a race")]
    Conflict,
    /// After these two, the transfer may or may not have happened.
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
    #[error(transparent)]
    Other(sqlx::Error),
}

impl From<sqlx::Error> for TransferError {
    fn from(error: sqlx::Error) -> Self {
        // These are `serialization_failure` and `deadlock_detected`.
        match error.as_database_error().and_then(|error| error.code()).as_deref() {
            Some("40001" | "40P01") => Self::Conflict,
            _ => Self::Other(error),
        }
    }
}

#[retry(max_retries = 20, base_delay_ms = 10, max_delay_ms = 500, jitter = equal,
        timeout_ms = 5000, on = TransferError::Conflict)]
pub async fn transfer(pool: &PgPool, from: i32, to: i32, cents: i64) -> Result<(), TransferError> {
    let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL SERIALIZABLE").await?;
    if let Err(error) = move_money(&mut transaction, from, to, cents).await {
        // Dropping it would only queue the rollback.
        transaction.rollback().await?;
        return Err(error.into());
    }
    Ok(transaction.commit().await?)
}

async fn move_money(db: &mut PgConnection, from: i32, to: i32, cents: i64) -> sqlx::Result<()> {
    let add = "UPDATE accounts SET cents = cents + $1 WHERE id = $2";
    query(add).bind(-cents).bind(from).execute(&mut *db).await?;
    query(add).bind(cents).bind(to).execute(db).await?;
    Ok(())
}
