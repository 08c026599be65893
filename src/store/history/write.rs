use std::time::Duration;

use serde::Serialize;
use sqlx::AnyConnection;

use super::read;
use crate::engine::history::{JobRun, Names};
use crate::store::database::{millis, now};
use crate::store::{RepoKey, Store, StoreError};

/// How long after its run a failure's message is kept. The result itself stays.
const KEEP_DETAILS: Duration = Duration::from_secs(30 * 24 * 3600);

/// What one import adds to one run.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Additions {
    /// The reports and artifacts that it is made of.
    pub sources: Vec<String>,
    pub names: Names,
    pub job_runs: Vec<JobRun>,
}

impl Store {
    /// Passes the known names and the run's sources so far to `work`, and stores all of its additions or none. Imports
    /// into one repository run one at a time. Nothing is imported into a deleted repository.
    pub async fn add_history(
        &self,
        repository: &RepoKey,
        run: &str,
        suite: &str,
        work: impl FnOnce(&Names, &[String]) -> Additions,
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        let key = repository.as_str();
        let lock = sqlx::query("UPDATE repositories SET installation = installation WHERE id = $1");
        if lock.bind(key).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        let (names, rows) = read::names(&mut *transaction, repository).await?;
        let mut sources = read::sources(&mut *transaction, repository, run).await?;
        let added = work(&names, &sources);
        if added.sources.is_empty() {
            return Ok(transaction.rollback().await?);
        }

        sources.extend(added.sources);
        let upsert = sqlx::query(
            "INSERT INTO history_runs (repository, run, sources) VALUES ($1, $2, $3)
             ON CONFLICT (repository, run) DO UPDATE SET sources = $3",
        );
        upsert.bind(key).bind(run).bind(encode(&sources)).execute(&mut *transaction).await?;
        if !added.names.is_empty() {
            let insert = sqlx::query("INSERT INTO history_names (repository, number, names) VALUES ($1, $2, $3)");
            insert.bind(key).bind(rows).bind(encode(&added.names)).execute(&mut *transaction).await?;
        }
        let last = sqlx::query_scalar("SELECT COALESCE(MAX(number), 0) FROM history_sheets WHERE repository = $1");
        let last: i64 = last.bind(key).fetch_one(&mut *transaction).await?;
        for (number, job_run) in (last + 1..).zip(&added.job_runs) {
            insert_job_run(&mut transaction, key, number, job_run, suite).await?;
        }
        let prune = sqlx::query("DELETE FROM history_details WHERE repository = $1 AND keep_until <= $2");
        prune.bind(key).bind(now()).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}

async fn insert_job_run(
    connection: &mut AnyConnection,
    repository: &str,
    number: i64,
    JobRun { run, name, results, details }: &JobRun,
    suite: &str,
) -> Result<(), StoreError> {
    let insert = sqlx::query(
        "INSERT INTO history_sheets (repository, number, run, commit_id, commit_position, ran_at, branch, job, is_fork,
         is_merge, name, results, suite, has_reports)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
    );
    let insert = insert.bind(repository).bind(number).bind(&run.key).bind(run.commit.to_string()).bind(run.position);
    let insert = insert.bind(run.at.as_millisecond()).bind(&run.branch).bind(&run.job);
    let insert = insert.bind(i64::from(run.is_fork)).bind(i64::from(run.is_merge));
    // PostgreSQL cannot store NUL, which a name in a zip may contain.
    let insert = insert.bind(name.replace('\0', "")).bind(encode(results)).bind(suite);
    insert.bind(i64::from(results.reports > 0)).execute(&mut *connection).await?;

    let keep_until = run.at.as_millisecond() + millis(KEEP_DETAILS);
    if !details.is_empty() && keep_until > now() {
        let insert =
            sqlx::query("INSERT INTO history_details (repository, sheet, keep_until, details) VALUES ($1, $2, $3, $4)");
        insert.bind(repository).bind(number).bind(keep_until).bind(encode(details)).execute(connection).await?;
    }
    Ok(())
}

fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("history is plain data")
}
