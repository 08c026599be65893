use std::time::Duration;

use jiff::Timestamp;
use sqlx::{Any, Executor};

use crate::engine::history::{PrunedRecord, summarise_pruned};
use crate::engine::model::history::Occurrence;
use crate::store::database::{damaged, millis, now};
use crate::store::{RepoKey, Store, StoreError};

impl Store {
    /// Deletes each repository's results that are older than `age`, or beyond its newest `most_job_runs`. Results with
    /// the same timestamp, such as a run's shards, are kept or deleted together. Each test's name, its count of caught
    /// regressions and its last failure are kept.
    pub async fn prune_history(&self, age: Duration, most_job_runs: u32) -> Result<(), StoreError> {
        for repository in self.repositories().await? {
            let last_kept =
                "SELECT ran_at FROM history_sheets WHERE repository = $1 ORDER BY ran_at DESC LIMIT 1 OFFSET $2";
            let last_kept =
                sqlx::query_scalar(last_kept).bind(repository.as_str()).bind(i64::from(most_job_runs.max(1) - 1));
            let last_kept: Option<i64> = last_kept.fetch_optional(&self.pool).await?;
            self.prune_before(&repository, last_kept.unwrap_or(i64::MIN).max(now() - millis(age))).await?;
        }
        Ok(())
    }

    pub async fn pruned_history(&self, repository: &RepoKey) -> Result<Vec<PrunedRecord>, StoreError> {
        let select = sqlx::query_as(
            "SELECT definition, catches, failed_commit, failed_position, failed_at FROM history_pruned
             WHERE repository = $1",
        );
        let rows: Vec<(i64, i64, String, i64, i64)> = select.bind(repository.as_str()).fetch_all(&self.pool).await?;
        let read = |(definition, catches, commit, position, at): (i64, i64, String, i64, i64)| {
            let commit = commit.parse().map_err(damaged)?;
            let last_failure = Occurrence { commit, at: Timestamp::from_millisecond(at).map_err(damaged)? };
            Ok(PrunedRecord { definition: definition as u32, catches: catches as u32, last_failure, position })
        };
        rows.into_iter().map(read).collect()
    }

    async fn prune_before(&self, repository: &RepoKey, cutoff: i64) -> Result<(), StoreError> {
        let expired = count_before(&self.pool, repository, cutoff).await?;
        if expired == 0 {
            return Ok(());
        }
        // This takes seconds for a long history, so no lock is held meanwhile.
        let job_runs = self.history_job_runs(repository).await?;
        let names = self.history_names(repository).await?;
        let time = Timestamp::from_millisecond(cutoff).map_err(damaged)?;
        let lost =
            tokio::task::spawn_blocking(move || summarise_pruned(names, job_runs, time)).await.map_err(damaged)?;

        let mut transaction = self.pool.begin().await?;
        // Lock out imports, which number their job runs from the existing ones.
        let lock = sqlx::query("UPDATE repositories SET installation = installation WHERE id = $1");
        lock.bind(repository.as_str()).execute(&mut *transaction).await?;
        if count_before(&mut *transaction, repository, cutoff).await? != expired {
            // Another process has pruned, or imported an old run, in the meantime. The next round tries again.
            return Ok(transaction.rollback().await?);
        }
        for PrunedRecord { definition, catches, last_failure, position } in lost {
            let upsert = sqlx::query(
                "INSERT INTO history_pruned (repository, definition, catches, failed_commit, failed_position, failed_at)
                 VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (repository, definition) DO UPDATE SET catches = history_pruned.catches + $3,
                     failed_commit = CASE WHEN history_pruned.failed_at > $6 THEN history_pruned.failed_commit ELSE $4 END,
                     failed_position = CASE WHEN history_pruned.failed_at > $6 THEN history_pruned.failed_position ELSE $5 END,
                     failed_at = CASE WHEN history_pruned.failed_at > $6 THEN history_pruned.failed_at ELSE $6 END",
            );
            let upsert = upsert.bind(repository.as_str()).bind(i64::from(definition)).bind(i64::from(catches));
            let upsert = upsert.bind(last_failure.commit.to_string()).bind(position);
            upsert.bind(last_failure.at.as_millisecond()).execute(&mut *transaction).await?;
        }
        for delete in [
            "DELETE FROM history_details WHERE repository = $1
                 AND sheet IN (SELECT number FROM history_sheets WHERE repository = $1 AND ran_at < $2)",
            "DELETE FROM history_runs WHERE repository = $1
                 AND run IN (SELECT run FROM history_sheets WHERE repository = $1 GROUP BY run HAVING MAX(ran_at) < $2)",
            "DELETE FROM history_sheets WHERE repository = $1 AND ran_at < $2",
        ] {
            sqlx::query(delete).bind(repository.as_str()).bind(cutoff).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}

async fn count_before(
    database: impl Executor<'_, Database = Any>,
    repository: &RepoKey,
    cutoff: i64,
) -> Result<i64, StoreError> {
    let count = sqlx::query_scalar("SELECT COUNT(*) FROM history_sheets WHERE repository = $1 AND ran_at < $2");
    Ok(count.bind(repository.as_str()).bind(cutoff).fetch_one(database).await?)
}
