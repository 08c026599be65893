//! apalis on either database, with the settings that make it safe for long jobs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::{BoxDynError, TaskBuilder, TaskSink, WorkerBuilder, WorkerBuilderExt};
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use secrecy::ExposeSecret;
use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Executor, PgPool, SqlitePool};

use super::HEARTBEAT;
use super::worker::Workers;
use crate::store::database::{WAIT_TIMEOUT, is_damage};
use crate::store::jobs::unique_id;
use crate::store::{Database, Lane, StoreError};

const FILE: &str = "queue.db";
/// With apalis's own indexes, the database finds a ticket by its status or worker instead of its id, so the cost of
/// each job grows with the length of the queue.
const SQLITE_INDEXES: &str = "DROP INDEX IF EXISTS LIdx; DROP INDEX IF EXISTS idx_jobs_claimable;
    DROP INDEX IF EXISTS idx_jobs_status_run_at; DROP INDEX IF EXISTS idx_jobs_job_type_status_run_at;
    CREATE INDEX IF NOT EXISTS sprag_taken ON Jobs (lock_by) WHERE status = 'Running' OR status = 'Queued'";
const POSTGRES_INDEXES: &str = "SELECT pg_advisory_xact_lock(hashtext('sprag_taken'));
    DROP INDEX IF EXISTS apalis.idx_apalis_jobs_lock_by, apalis.lidx;
    CREATE INDEX IF NOT EXISTS sprag_taken ON apalis.jobs (lock_by) WHERE status IN ('Running', 'Queued');
    ALTER FUNCTION apalis.get_jobs(text, text, integer) SET enable_indexscan = on";
/// Session settings for the queue. Lost tickets are replaced, so commits need not wait for the disk. Scans are
/// disabled, so that a query plan made while the table was empty uses look-ups instead of scanning a whole table or
/// index. Taking the next ticket (see above) is the exception, since it needs the index's order.
const POSTGRES_SESSION: &str = "SET synchronous_commit = off; SET jit = off;
    SET enable_seqscan = off; SET enable_indexscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off";

pub(super) struct Ticket {
    pub id: String,
    pub priority: usize,
}

#[derive(Clone)]
pub(super) enum Backend {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// Evaluates `$body` with either storage. It is a macro because the trait bounds of a generic function would fill a
/// page.
macro_rules! with_storage {
    ($backend:expr, $lane:expr, $silence:expr, |$storage:pat_param| $body:expr) => {
        match $backend {
            Backend::Sqlite(pool) => {
                with_storage!(@ SqliteStorage, apalis_sqlite, pool, $lane, $silence, $storage, $body)
            }
            Backend::Postgres(pool) => {
                with_storage!(@ PostgresStorage, apalis_postgres, pool, $lane, $silence, $storage, $body)
            }
        }
    };
    (@ $kind:ident, $home:ident, $pool:expr, $lane:expr, $silence:expr, $storage:pat, $body:expr) => {{
        // A worker that has prefetched a ticket sends no heartbeats, so fetch one at a time.
        let config = $home::Config::default().queue($lane.name()).batch_size(1).heartbeat_interval(HEARTBEAT);
        let missed = $silence.div_duration_f64(HEARTBEAT) as usize + 2;
        let $storage = $kind::<String>::new($pool).with_config(config.missed_heartbeats(missed));
        $body
    }};
}

impl Backend {
    pub(super) async fn open(database: &Database) -> Result<Self, StoreError> {
        let _alone = database.lock_for_migrating().await?;
        match database {
            Database::Sqlite(folder) => match Self::open_file(folder).await {
                // It holds only tickets, and the sweep replaces those that are lost.
                Err(StoreError::Open(error)) if is_damage(&error) => {
                    tracing::warn!(%error, "the queue's file is damaged, so it is recreated");
                    for ending in ["", "-wal", "-shm"] {
                        let _ = std::fs::remove_file(folder.join(format!("{FILE}{ending}")));
                    }
                    Self::open_file(folder).await
                }
                opened => opened,
            },
            Database::Postgres(url) => {
                let pool = PgPoolOptions::new().max_connections(4);
                let pool =
                    pool.after_connect(|connection, _| connection.execute(POSTGRES_SESSION).map_ok(drop).boxed());
                let pool = pool.connect(url.expose_secret()).await.map_err(StoreError::Open)?;
                PostgresStorage::migrations().run(&pool).await?;
                pool.execute(POSTGRES_INDEXES).await?;
                Ok(Self::Postgres(pool))
            }
        }
    }

    /// Uses a separate file, since apalis's table of migrations has the same name as ours. apalis's `setup` is not
    /// used, because it turns syncing off, and a power cut could then corrupt the file.
    async fn open_file(folder: &Path) -> Result<Self, StoreError> {
        let file = SqliteConnectOptions::new().filename(folder.join(FILE)).create_if_missing(true);
        let file = file.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Normal);
        let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false);
        let pool = pool.connect_with(file.busy_timeout(WAIT_TIMEOUT)).await.map_err(StoreError::Open)?;
        SqliteStorage::migrations().run(&pool).await?;
        pool.execute(SQLITE_INDEXES).await?;
        Ok(Self::Sqlite(pool))
    }

    /// Never push an id twice: one database would ignore it, and the other would refuse it.
    pub(super) async fn push(&self, lane: Lane, tickets: Vec<Ticket>) -> Result<(), StoreError> {
        let task =
            |Ticket { id, priority }| TaskBuilder::new(id.clone()).idempotency_key(id).priority(priority).build();
        let mut tasks = futures::stream::iter(tickets.into_iter().map(task).collect::<Vec<_>>());
        with_storage!(self, lane, Duration::ZERO, |mut storage| storage.push_all(&mut tasks).await.map_err(failed))
    }

    /// One apalis worker, which ends at a shutdown or at the first error of the database.
    pub(super) fn work(&self, workers: Arc<Workers>) -> BoxFuture<'static, Result<(), StoreError>> {
        // With a name that was used before, a worker fails to start or strands the earlier worker's jobs.
        let name = format!("{}-{}", workers.lane.name(), unique_id());
        let lane = workers.lane;
        let slots = workers.slots;
        let lease = workers.lease;
        let shutdown = workers.shutdown.clone();
        let shutdown = shutdown.cancelled_owned().map(Ok::<(), std::io::Error>);
        // Always report success, since apalis retries without a delay. A separate task keeps the job from blocking
        // heartbeats.
        let redeem =
            move |ticket: String| tokio::spawn(workers.clone().redeem(ticket)).map(|_| Ok::<_, BoxDynError>(()));
        with_storage!(self, lane, lease, |storage| {
            let worker = WorkerBuilder::new(name).backend(storage).concurrency(slots).build(redeem);
            worker.run_until(shutdown).map(|ended| ended.map_err(failed)).boxed()
        })
    }

    /// Those of these tickets that apalis has yet to deliver, or will deliver again if their worker dies.
    pub(super) async fn live_among(&self, lane: Lane, tickets: &[String]) -> Result<HashSet<String>, StoreError> {
        const SQLITE: &str = "SELECT idempotency_key FROM Jobs WHERE status IN ('Pending', 'Queued', 'Running')
            AND job_type = $1 AND idempotency_key IN (SELECT value FROM json_each($2))";
        const POSTGRES: &str =
            "SELECT idempotency_key FROM apalis.jobs WHERE status IN ('Pending', 'Queued', 'Running')
            AND job_type = $1 AND idempotency_key = ANY($2)";
        let live: Vec<String> = match self {
            Self::Sqlite(pool) => {
                sqlx::query_scalar(SQLITE).bind(lane.name()).bind(sqlx::types::Json(tickets)).fetch_all(pool).await?
            }
            Self::Postgres(pool) => {
                sqlx::query_scalar(POSTGRES).bind(lane.name()).bind(tickets).fetch_all(pool).await?
            }
        };
        Ok(live.into_iter().collect())
    }

    /// Deletes used tickets, and workers that are long gone.
    pub(super) async fn prune(&self) -> Result<(), StoreError> {
        const SQLITE: &str = "DELETE FROM Jobs WHERE status IN ('Done', 'Killed') AND done_at < unixepoch() - 60;
            DELETE FROM Workers WHERE last_seen < unixepoch() - 86400
                AND NOT EXISTS (SELECT 1 FROM Jobs WHERE lock_by = Workers.id)";
        const POSTGRES: &str = "DELETE FROM apalis.jobs
                WHERE status IN ('Done', 'Killed') AND done_at < now() - interval '1 minute';
            DELETE FROM apalis.workers WHERE last_seen < now() - interval '1 day'
                AND NOT EXISTS (SELECT 1 FROM apalis.jobs WHERE lock_by = workers.id)";
        match self {
            Self::Sqlite(pool) => _ = pool.execute(SQLITE).await?,
            Self::Postgres(pool) => _ = pool.execute(POSTGRES).await?,
        }
        Ok(())
    }
}

fn failed(error: impl std::fmt::Display) -> StoreError {
    StoreError::Queue(error.to_string())
}
