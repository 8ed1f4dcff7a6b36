//! The transaction recipe against the PostgreSQL server in `DATABASE_URL`. Each test works in a
//! schema of its own.

use databases::transfer::{TransferError, transfer};
use sqlx::{
    AssertSqlSafe, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
    query_scalar, raw_sql,
};
use tokio::task::JoinSet;

const ACCOUNTS: usize = 4;

/// Accounts 0 to 3 with 1000 each, and a trigger that runs `action` on each update, at once or
/// as part of the COMMIT. The sequence `runs` counts those, and no rollback undoes it.
async fn bank(schema: &str, timing: &str, action: &str) -> PgPool {
    let url =
        std::env::var("DATABASE_URL").expect("DATABASE_URL names a server; .ci/run starts one");
    let options = url.parse::<PgConnectOptions>().unwrap().application_name(schema);
    let options = options.options([("search_path", schema)]);
    let pool = PgPoolOptions::new().max_connections(8).connect_with(options).await.unwrap();
    let setup = format!(
        "DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}; CREATE SEQUENCE runs;
         CREATE TABLE accounts AS SELECT id, 1000::bigint AS cents FROM generate_series(0, 3) id;
         CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS
           $$ DECLARE run bigint := nextval('runs'); BEGIN {action}; RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER act AFTER UPDATE ON accounts INITIALLY {timing}
           FOR EACH ROW EXECUTE FUNCTION act()"
    );
    raw_sql(AssertSqlSafe(setup)).execute(&pool).await.unwrap();
    pool
}

/// It waits for any transaction that still holds a row.
async fn balances(pool: &PgPool) -> Vec<i64> {
    query_scalar("SELECT cents FROM accounts ORDER BY id FOR UPDATE").fetch_all(pool).await.unwrap()
}

async fn runs(pool: &PgPool) -> i64 {
    query_scalar("SELECT last_value FROM runs").fetch_one(pool).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_transfers_each_happen_once() {
    let pool = bank("concurrent", "IMMEDIATE", "PERFORM pg_sleep(0.002)").await;
    let (mut random, mut expected, mut tasks) =
        (fastrand::Rng::with_seed(1), [1000; ACCOUNTS], JoinSet::new());
    for cents in 1..=40 {
        // Locking in one order leaves out deadlocks, which take the server a second to find.
        let from = random.usize(..ACCOUNTS - 1);
        let to = random.usize(from + 1..ACCOUNTS);
        (expected[from], expected[to]) = (expected[from] - cents, expected[to] + cents);
        let pool = pool.clone();
        tasks.spawn(async move { transfer(&pool, from as i32, to as i32, cents).await.unwrap() });
    }
    tasks.join_all().await;
    assert_eq!(balances(&pool).await, expected);
    assert!(runs(&pool).await > 80, "no transfer had to be repeated");
}

#[tokio::test]
async fn a_commit_that_outlives_the_timeout_is_not_repeated() {
    let pool = bank("slow_commit", "DEFERRED", "PERFORM pg_sleep(6) WHERE run = 1").await;
    assert!(matches!(transfer(&pool, 0, 1, 100).await, Err(TransferError::TimedOut(_))));
    assert_eq!((balances(&pool).await, runs(&pool).await), (vec![900, 1100, 1000, 1000], 2));
}

#[tokio::test]
async fn no_transaction_is_open_during_a_delay() {
    let fail_second_updates = "IF run IN (2, 4) THEN RAISE serialization_failure; END IF";
    let pool = bank("waiting", "IMMEDIATE", fail_second_updates).await;
    // The clock lists a delay as it starts. The call is then left unpolled while we look.
    let clock = retry_core::testing::FakeClock::new();
    let mut call = std::pin::pin!(clock.run_async(transfer(&pool, 0, 1, 100)));
    for delay_count in 1..=2 {
        std::future::poll_fn(|cx| {
            assert!(call.as_mut().poll(cx).is_pending());
            if clock.sleeps().len() == delay_count { ().into() } else { std::task::Poll::Pending }
        })
        .await;
        let open = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'waiting' \
                    AND state LIKE 'idle in transaction%'";
        let locks = "SELECT count(*) FROM pg_locks WHERE relation = 'accounts'::regclass";
        for question in [open, locks] {
            assert_eq!(query_scalar::<_, i64>(question).fetch_one(&pool).await.unwrap(), 0);
        }
    }
    call.await.unwrap();
    assert_eq!(balances(&pool).await, [900, 1100, 1000, 1000]);
}

#[test]
fn the_manual_shows_the_code_that_is_tested() {
    assert!(
        include_str!("../../../docs/databases.md").contains(include_str!("../src/transfer.rs"))
    );
}
