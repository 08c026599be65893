//! The tests that people have quarantined with a slash command.

use super::database::decode;
use super::{RepoKey, Store, StoreError};
use crate::engine::guard::Quarantine;

fn hash(test: &str) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(test.as_bytes()))
}

impl Store {
    /// In the order of the tests' ids.
    pub async fn quarantine(&self, repository: &RepoKey) -> Result<Vec<Quarantine>, StoreError> {
        let select = sqlx::query_scalar("SELECT entry FROM quarantine WHERE repository = $1");
        let rows: Vec<String> = select.bind(repository.as_str()).fetch_all(&self.pool).await?;
        let mut entries: Vec<Quarantine> = rows.iter().map(|row| decode(row)).collect::<Result<_, _>>()?;
        entries.sort_by(|one, other| one.test.cmp(&other.test));
        Ok(entries)
    }

    /// Replaces an earlier entry for the same test.
    pub async fn add_to_quarantine(&self, repository: &RepoKey, entry: &Quarantine) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO quarantine (repository, test, entry) VALUES ($1, $2, $3)
             ON CONFLICT (repository, test) DO UPDATE SET entry = $3",
        );
        let json = serde_json::to_string(entry).expect("an entry is plain data");
        upsert.bind(repository.as_str()).bind(hash(&entry.test)).bind(json).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn remove_from_quarantine(&self, repository: &RepoKey, test: &str) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM quarantine WHERE repository = $1 AND test = $2");
        delete.bind(repository.as_str()).bind(hash(test)).execute(&self.pool).await?;
        Ok(())
    }
}
