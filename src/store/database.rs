use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Executor};
use tokio::sync::Notify;

use super::migrations;

/// How long a statement waits for a connection, or for another process's write.
pub(super) const WAIT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) const SQLITE_FILE: &str = "sprag.db";
/// More space than a new database's tables and write-ahead log need.
const ROOM_TO_OPEN: u64 = 1 << 20;

/// Where the store lives.
#[derive(Clone, Debug)]
pub enum Database {
    /// Files in this folder.
    Sqlite(PathBuf),
    /// A `postgres://` address, which may hold a password.
    Postgres(SecretString),
}

impl Database {
    /// Serializes the migrations of processes that start together. On PostgreSQL, sqlx does that itself.
    pub(super) async fn lock_for_migrating(&self) -> Result<Option<File>, StoreError> {
        let Self::Sqlite(folder) = self else { return Ok(None) };
        let place = folder.clone();
        let lock = move || {
            std::fs::create_dir_all(&place)?;
            let file = File::open(place)?;
            file.lock().map(|()| Some(file))
        };
        let locked = tokio::task::spawn_blocking(lock).await.unwrap_or_else(|panic| Err(std::io::Error::other(panic)));
        locked.map_err(|cause| StoreError::Folder { folder: folder.clone(), cause })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("could not use the folder {}: {cause}. Check SPRAG_DATA_DIR and its permissions", .folder.display())]
    Folder { folder: PathBuf, cause: std::io::Error },
    #[error("could not open the database: {0}. Check SPRAG_DATABASE_URL, or without it SPRAG_DATA_DIR")]
    Open(sqlx::Error),
    #[error("could not bring the database up to date: {0}. If a newer Sprag has used it, run that version")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("the database failed: {0}")]
    Query(sqlx::Error),
    #[error(
        "there is no space left for the database. Free some on the disk of SPRAG_DATA_DIR, or set that to another folder"
    )]
    Full,
    #[error("the queue failed: {0}")]
    Queue(String),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        // SQLITE_FULL, or SQLITE_IOERR_SHMSIZE: the index of the write-ahead log cannot grow.
        if matches!(sqlite_code(&error), Some(13 | 4874)) { Self::Full } else { Self::Query(error) }
    }
}

/// A connection to the database. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pub(super) pool: AnyPool,
    pub(super) database: Database,
    /// Wakes this process's queue when a job may be due, so that it need not wait for its next poll.
    pub(super) job_due: Arc<Notify>,
}

impl Store {
    /// Connects, and creates or upgrades the tables.
    pub async fn open(database: Database) -> Result<Self, StoreError> {
        // A full disk causes different errors, depending on which file SQLite or a migration was about to write.
        Self::connect(database.clone()).await.map_err(|error| match &database {
            Database::Sqlite(folder) if free_bytes(folder).is_some_and(|free| free < ROOM_TO_OPEN) => StoreError::Full,
            _ => error,
        })
    }

    async fn connect(database: Database) -> Result<Self, StoreError> {
        sqlx::any::install_default_drivers();
        let options = AnyPoolOptions::new().acquire_timeout(WAIT_TIMEOUT);
        let _alone = database.lock_for_migrating().await?;
        let pool = match &database {
            Database::Sqlite(folder) => open_sqlite(options, folder).await?,
            Database::Postgres(url) => {
                options.max_connections(8).connect(url.expose_secret()).await.map_err(StoreError::Open)?
            }
        };
        migrations::migrator().run(&pool).await?;
        Ok(Self { pool, database, job_due: Arc::default() })
    }

    /// Checks that the database accepts a write.
    pub async fn ping(&self) -> Result<(), StoreError> {
        let upsert = sqlx::query("INSERT INTO pulse VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET written_at = $1");
        upsert.bind(now()).execute(&self.pool).await?;
        Ok(())
    }
}

/// The address of the store's file in a folder.
pub(super) fn sqlite_url(folder: &Path, mode: &str) -> Result<String, StoreError> {
    let file = std::path::absolute(folder.join(SQLITE_FILE));
    let file = file.map_err(|cause| StoreError::Folder { folder: folder.to_owned(), cause })?;
    Ok(format!("sqlite://{}?mode={mode}", url::Url::from_file_path(file).expect("the path is absolute").path()))
}

async fn open_sqlite(options: AnyPoolOptions, folder: &Path) -> Result<AnyPool, StoreError> {
    // Delivery ids are random, so each batch writes to pages all over their index. So the cache is 8 MB, and
    // checkpoints are infrequent enough that a page is written once for many batches.
    const SETUP: &str = "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 4000";
    // SQLite has one writer at a time, and waiting for a connection is quicker than waiting for its lock.
    let options = options.max_connections(1).test_before_acquire(false);
    let options = options.after_connect(|connection, _| {
        // Ignore all errors here except a locked database. The pool retries a failed connection until its timeout and
        // then reports only the timeout, and only a lock is worth that wait.
        Box::pin(async { connection.execute(SETUP).await.err().filter(is_locked).map_or(Ok(()), Err) })
    });
    let pool = options.connect(&sqlite_url(folder, "rwc")?).await.map_err(StoreError::Open)?;
    // Connect once more, to return the error that was ignored above.
    pool.execute(SETUP).await.map_err(StoreError::Open)?;
    pool.execute("SELECT 1 FROM sqlite_master LIMIT 1").await.map_err(StoreError::Open)?;
    Ok(pool)
}

/// The free space on the disk that holds this path, which need not exist yet.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// SQLite's extended result code. PostgreSQL's codes have five characters.
fn sqlite_code(error: &sqlx::Error) -> Option<u16> {
    error.as_database_error()?.code().filter(|code| code.len() < 5)?.parse().ok()
}

/// Any form of SQLITE_BUSY.
fn is_locked(error: &sqlx::Error) -> bool {
    sqlite_code(error).is_some_and(|code| code & 0xff == 5)
}

/// SQLITE_CORRUPT or SQLITE_NOTADB.
pub(super) fn is_damage(error: &sqlx::Error) -> bool {
    matches!(sqlite_code(error), Some(11 | 26))
}

/// Builds an SQL statement that iterates over a JSON list bound to `$1`, with each element available as `value`. This
/// avoids one round trip per row.
macro_rules! over_json_list {
    ($connection:expr, $before:literal, $after:literal) => {
        match $connection.backend_name() {
            "SQLite" => concat!($before, " FROM json_each($1) ", $after),
            _ => concat!($before, " FROM json_array_elements(CAST($1 AS json)) ", $after),
        }
    };
}
pub(super) use over_json_list;

/// An unreadable row is an error. Treating it as absent could overwrite or ignore what it holds.
pub(super) fn decode<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, StoreError> {
    serde_json::from_str(json).map_err(damaged)
}

pub(super) fn damaged(cause: impl std::error::Error + Send + Sync + 'static) -> StoreError {
    sqlx::Error::decode(cause).into()
}

pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub(super) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

/// The time when `duration` will have passed.
pub(super) fn after(duration: Duration) -> i64 {
    now().saturating_add(millis(duration))
}
