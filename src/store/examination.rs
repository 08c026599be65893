//! Inspects a database without changing it, since older processes may be using it.

use secrecy::ExposeSecret;
use sqlx::{AnyConnection, Connection};

use super::database::{SQLITE_FILE, WAIT_TIMEOUT, is_damage, sqlite_url};
use super::{Database, StoreError, migrations};

#[derive(Debug, PartialEq, Eq)]
pub enum Condition {
    /// It has no tables yet.
    New,
    Current,
    /// The next start upgrades it.
    Older,
    /// A later version of Sprag has upgraded it.
    Newer,
    /// Holds the first problem that SQLite reported.
    Damaged(String),
    /// A read-only PostgreSQL standby, or a role that may not create the tables and the extensions.
    Unwritable,
}

impl Database {
    pub async fn examine(&self) -> Result<Condition, StoreError> {
        const HAS_TABLES: &str = "SELECT COUNT(*) FROM sqlite_master WHERE name = '_sqlx_migrations'";
        const HAS_TABLES_AND_MAY_WRITE: &str = "SELECT CAST(to_regclass('_sqlx_migrations') IS NOT NULL AS INTEGER),
            CAST(current_setting('transaction_read_only') = 'off' AND has_database_privilege(current_database(), 'CREATE')
                AND COALESCE(has_schema_privilege(current_schema(), 'CREATE'), FALSE) AS INTEGER)";
        sqlx::any::install_default_drivers();
        let url = match self {
            Self::Sqlite(folder) if !folder.join(SQLITE_FILE).exists() => return Ok(Condition::New),
            Self::Sqlite(folder) => sqlite_url(folder, "rw")?,
            Self::Postgres(url) => url.expose_secret().to_owned(),
        };
        let connected = tokio::time::timeout(WAIT_TIMEOUT, AnyConnection::connect(&url)).await;
        let timed_out = |_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()));
        let connection = &mut connected.unwrap_or_else(timed_out).map_err(StoreError::Open)?;
        let tables: i32 = if let Self::Sqlite(_) = self {
            match sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)").fetch_one(&mut *connection).await {
                Ok(verdict) if verdict == "ok" => sqlx::query_scalar(HAS_TABLES).fetch_one(&mut *connection).await?,
                Ok(problem) => return Ok(Condition::Damaged(problem.replace('\n', " "))),
                Err(error) if is_damage(&error) => return Ok(Condition::Damaged(error.to_string())),
                Err(error) => return Err(StoreError::Open(error)),
            }
        } else {
            let (tables, may_write): (i32, i32) =
                sqlx::query_as(HAS_TABLES_AND_MAY_WRITE).fetch_one(&mut *connection).await?;
            if may_write == 0 {
                return Ok(Condition::Unwritable);
            }
            tables
        };
        if tables == 0 {
            return Ok(Condition::New);
        }
        let version = sqlx::query_scalar("SELECT COALESCE(MAX(version), 0) FROM _sqlx_migrations");
        let version: i64 = version.fetch_one(connection).await?;
        Ok(match version.cmp(&migrations::LATEST) {
            std::cmp::Ordering::Less => Condition::Older,
            std::cmp::Ordering::Equal => Condition::Current,
            std::cmp::Ordering::Greater => Condition::Newer,
        })
    }
}
