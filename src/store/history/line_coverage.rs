use std::time::Duration;

use crate::engine::history::ReportedCoverage;
use crate::engine::model::CommitId;
use crate::store::database::{decode, millis, now};
use crate::store::{RepoKey, Store, StoreError};

/// How long after its import a report is kept.
const KEEP_COVERAGE: Duration = Duration::from_secs(30 * 24 * 3600);

impl Store {
    /// Replaces an earlier report from the same source. Returns whether it was new.
    pub async fn add_line_coverage(
        &self,
        repository: &RepoKey,
        coverage: &ReportedCoverage,
    ) -> Result<bool, StoreError> {
        let prune = sqlx::query("DELETE FROM line_coverage WHERE repository = $1 AND keep_until <= $2");
        prune.bind(repository.as_str()).bind(now()).execute(&self.pool).await?;
        let insert = sqlx::query(
            "INSERT INTO line_coverage (repository, commit_id, source, keep_until, coverage)
             SELECT id, $2, $3, $4, $5 FROM repositories WHERE id = $1
             ON CONFLICT (repository, commit_id, source) DO UPDATE SET coverage = $5 WHERE line_coverage.coverage <> $5",
        );
        let insert = insert.bind(repository.as_str()).bind(coverage.run.commit.to_string());
        let insert =
            insert.bind(format!("{} {}", coverage.run.key, coverage.source)).bind(now() + millis(KEEP_COVERAGE));
        let insert = insert.bind(serde_json::to_string(coverage).expect("plain data"));
        Ok(insert.execute(&self.pool).await?.rows_affected() > 0)
    }

    pub async fn line_coverage(
        &self,
        repository: &RepoKey,
        commit: CommitId,
    ) -> Result<Vec<ReportedCoverage>, StoreError> {
        let select = sqlx::query_scalar("SELECT coverage FROM line_coverage WHERE repository = $1 AND commit_id = $2");
        let rows: Vec<String> = select.bind(repository.as_str()).bind(commit.to_string()).fetch_all(&self.pool).await?;
        rows.iter().map(|row| decode(row)).collect()
    }
}
