//! Stores the state of each review as an opaque document, whose format the App defines.

use std::time::Duration;

use super::database::{after, now};
use super::{JobChange, RepoKey, Store, StoreError, jobs, repositories};

pub struct StoredReview {
    pub revision: i64,
    pub state: String,
}

pub struct ReviewRow<'a> {
    pub repository: &'a RepoKey,
    pub installation: i64,
    pub subject: &'a str,
    /// The revision that this one replaces; 0 for the first.
    pub replaces: i64,
    pub head: &'a str,
    pub state: &'a str,
    pub keep_for: Duration,
}

impl Store {
    pub async fn review(&self, repository: &RepoKey, subject: &str) -> Result<Option<StoredReview>, StoreError> {
        let select = sqlx::query_as("SELECT revision, state FROM reviews WHERE repository = $1 AND subject = $2");
        let row = select.bind(repository.as_str()).bind(subject).fetch_optional(&self.pool).await?;
        Ok(row.map(|(revision, state)| StoredReview { revision, state }))
    }

    /// The subjects whose current head is this commit.
    pub async fn reviews_of_head(&self, repository: &RepoKey, head: &str) -> Result<Vec<String>, StoreError> {
        let select = sqlx::query_scalar("SELECT subject FROM reviews WHERE repository = $1 AND head = $2");
        Ok(select.bind(repository.as_str()).bind(head).fetch_all(&self.pool).await?)
    }

    /// The subjects whose reviews never expire, which are the open pull requests.
    pub async fn open_reviews(&self, repository: &RepoKey) -> Result<Vec<String>, StoreError> {
        let select = sqlx::query_scalar("SELECT subject FROM reviews WHERE repository = $1 AND keep_until = $2");
        Ok(select.bind(repository.as_str()).bind(i64::MAX).fetch_all(&self.pool).await?)
    }

    /// Writes a review and its follow-up jobs together. Returns false, and writes nothing, if another write came first.
    pub async fn save_review(&self, row: ReviewRow<'_>, changes: &[JobChange]) -> Result<bool, StoreError> {
        let mut transaction = self.pool.begin().await?;
        let write = if row.replaces == 0 {
            repositories::add_if_new(&mut transaction, row.repository, row.installation).await?;
            "INSERT INTO reviews (repository, subject, revision, head, state, keep_until)
             VALUES ($1, $2, $3 + 1, $4, $5, $6) ON CONFLICT DO NOTHING"
        } else {
            "UPDATE reviews SET revision = $3 + 1, head = $4, state = $5, keep_until = $6
             WHERE repository = $1 AND subject = $2 AND revision = $3"
        };
        let write = sqlx::query(write).bind(row.repository.as_str()).bind(row.subject).bind(row.replaces);
        let write = write.bind(row.head).bind(row.state).bind(after(row.keep_for));
        if write.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        for change in changes {
            jobs::apply(&mut transaction, change).await?;
        }
        transaction.commit().await?;
        self.job_due.notify_one();
        Ok(true)
    }

    pub async fn prune_reviews(&self) -> Result<(), StoreError> {
        sqlx::query("DELETE FROM reviews WHERE keep_until <= $1").bind(now()).execute(&self.pool).await?;
        Ok(())
    }
}
