use std::time::Duration;

use crate::store::database::{millis, now};
use crate::store::{RepoKey, Store, StoreError};

impl Store {
    /// Deletes of each repository the results that are older than `age`, or beyond its newest `most_sheets`.
    /// Results of one moment, as a run's shards are, stay or go together. The names of tests stay.
    pub async fn prune_history(&self, age: Duration, most_sheets: u32) -> Result<(), StoreError> {
        for repository in self.repositories().await? {
            let last_kept =
                "SELECT ran_at FROM history_sheets WHERE repository = $1 ORDER BY ran_at DESC LIMIT 1 OFFSET $2";
            let last_kept =
                sqlx::query_scalar(last_kept).bind(repository.as_str()).bind(i64::from(most_sheets.max(1) - 1));
            let last_kept: Option<i64> = last_kept.fetch_optional(&self.pool).await?;
            self.prune_before(&repository, last_kept.unwrap_or(i64::MIN).max(now() - millis(age))).await?;
        }
        Ok(())
    }

    async fn prune_before(&self, repository: &RepoKey, cutoff: i64) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for delete in [
            // Takes turns with imports, which number their sheets from those that stand.
            "UPDATE repositories SET installation = installation WHERE id = $1
                 AND EXISTS (SELECT 1 FROM history_sheets WHERE repository = $1 AND ran_at < $2)",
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
