//! Guard reports that wait for a proof job. They can be megabytes long, so they are kept out of the queue.
//!
//! A review has at most one, which is deleted with the review at the latest.

use super::{RepoKey, Store, StoreError};

impl Store {
    /// Replaces the report of any earlier attempt. Does nothing if the review has been deleted.
    pub async fn save_guard_report(
        &self,
        repository: &RepoKey,
        subject: &str,
        attempt: &str,
        report: &str,
    ) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO guard_reports (repository, subject, attempt, report)
             SELECT repository, subject, $3, $4 FROM reviews WHERE repository = $1 AND subject = $2
             ON CONFLICT (repository, subject) DO UPDATE SET attempt = $3, report = $4",
        );
        upsert.bind(repository.as_str()).bind(subject).bind(attempt).bind(report).execute(&self.pool).await?;
        Ok(())
    }

    /// `None` if the report has been deleted, or replaced by that of a later attempt.
    pub async fn guard_report(
        &self,
        repository: &RepoKey,
        subject: &str,
        attempt: &str,
    ) -> Result<Option<String>, StoreError> {
        let select = sqlx::query_scalar(
            "SELECT report FROM guard_reports WHERE repository = $1 AND subject = $2 AND attempt = $3",
        );
        Ok(select.bind(repository.as_str()).bind(subject).bind(attempt).fetch_optional(&self.pool).await?)
    }

    /// Leaves the report of any other attempt in place.
    pub async fn delete_guard_report(
        &self,
        repository: &RepoKey,
        subject: &str,
        attempt: &str,
    ) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM guard_reports WHERE repository = $1 AND subject = $2 AND attempt = $3");
        delete.bind(repository.as_str()).bind(subject).bind(attempt).execute(&self.pool).await?;
        Ok(())
    }
}
