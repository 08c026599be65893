//! Records how often the test selection included a test that regressed in a run of the whole suite.

use crate::engine::model::{CommitId, TestId};
use crate::store::{RepoKey, Store, StoreError};

impl Store {
    /// A regression counts once against its base, however many pushes show it. Once missed, it stays missed.
    pub async fn record_selection_trials(
        &self,
        repository: &RepoKey,
        base: CommitId,
        trials: &[(TestId, bool)],
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for (test, was_selected) in trials {
            let upsert = sqlx::query(
                "INSERT INTO selection_trials (repository, base, test, was_selected) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (repository, base, test) DO UPDATE SET was_selected = selection_trials.was_selected * $4",
            );
            // A test's name may be too long for an index, or contain characters that a text column rejects.
            let test = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(test.to_string().as_bytes()));
            let upsert = upsert.bind(repository.as_str()).bind(base.to_string()).bind(test);
            upsert.bind(i64::from(*was_selected)).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The regressions on record, and how many of them the selection missed.
    pub async fn selection_misses(&self, repository: &RepoKey) -> Result<(usize, usize), StoreError> {
        let select = sqlx::query_as(
            "SELECT COUNT(*), COUNT(CASE WHEN was_selected = 0 THEN 1 END) FROM selection_trials WHERE repository = $1",
        );
        let (all, missed): (i64, i64) = select.bind(repository.as_str()).fetch_one(&self.pool).await?;
        Ok((all as usize, missed as usize))
    }
}
