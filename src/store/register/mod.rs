//! The register of regressions, and its numbers.

use sha2::{Digest, Sha256};

use super::database::decode;
use super::{RepoKey, Store, StoreError};
use crate::engine::analyst::register::{self, Entry};

const INSERT: &str =
    "INSERT INTO regressions (repository, number, fingerprint, entry) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";

/// Hashed, since a test's id may be longer than an index allows.
fn digest(entry: &Entry) -> String {
    hex::encode(Sha256::digest(entry.fingerprint()))
}

fn json(entry: &Entry) -> String {
    serde_json::to_string(entry).expect("an entry is plain data")
}

impl Store {
    pub async fn regressions(&self, repository: &RepoKey) -> Result<Vec<Entry>, StoreError> {
        let select = sqlx::query_scalar("SELECT entry FROM regressions WHERE repository = $1 ORDER BY number");
        let rows: Vec<String> = select.bind(repository.as_str()).fetch_all(&self.pool).await?;
        rows.iter().map(|row| decode(row)).collect()
    }

    /// Stores an entry with the next number above `taken`, or returns the existing entry with the same culprit and
    /// symptom.
    pub async fn register_regression(
        &self,
        repository: &RepoKey,
        entry: &Entry,
        taken: u32,
    ) -> Result<Entry, StoreError> {
        loop {
            let known = sqlx::query_scalar("SELECT entry FROM regressions WHERE repository = $1 AND fingerprint = $2");
            let known: Option<String> =
                known.bind(repository.as_str()).bind(digest(entry)).fetch_optional(&self.pool).await?;
            if let Some(stored) = known {
                return decode(&stored);
            }
            let last = sqlx::query_scalar("SELECT COALESCE(MAX(number), 0) FROM regressions WHERE repository = $1");
            let last: i64 = last.bind(repository.as_str()).fetch_one(&self.pool).await?;
            let number = last.max(taken.into()) + 1;
            let numbered = Entry { id: register::id(number as u32), ..entry.clone() };
            // If another job takes the number or registers the regression first, the next iteration sees it.
            let insert = sqlx::query(INSERT);
            insert
                .bind(repository.as_str())
                .bind(number)
                .bind(digest(entry))
                .bind(json(&numbered))
                .execute(&self.pool)
                .await?;
        }
    }

    /// Records in a stored entry which pull request introduced its culprit.
    pub async fn note_pull(&self, repository: &RepoKey, id: &str, pull: u64) -> Result<(), StoreError> {
        let Some(mut entry) = self.regressions(repository).await?.into_iter().find(|entry| entry.id == id) else {
            return Ok(());
        };
        entry.analysis.introduced_in.pr = Some(pull);
        self.save_regression(repository, &entry, &entry).await
    }

    /// Replaces the `former` state of an entry, even if that state was only in the repository and not in the store.
    pub async fn save_regression(&self, repository: &RepoKey, former: &Entry, entry: &Entry) -> Result<(), StoreError> {
        let number = i64::from(register::number(&entry.id).unwrap_or_default());
        let insert = sqlx::query(INSERT);
        insert.bind(repository.as_str()).bind(number).bind(digest(entry)).bind(json(entry)).execute(&self.pool).await?;
        let update = sqlx::query(
            "UPDATE regressions SET entry = $3, fingerprint = $4 WHERE repository = $1 AND fingerprint = $2",
        );
        update
            .bind(repository.as_str())
            .bind(digest(former))
            .bind(json(entry))
            .bind(digest(entry))
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
