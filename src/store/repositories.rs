//! The repositories that Sprag knows, and small facts about each.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AnyConnection;

use super::database::{millis, now};
use super::{Store, StoreError};

/// Identifies a repository in the store, and names its folder. It does not change when the repository is renamed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RepoKey(String);

impl RepoKey {
    pub fn new(key: impl ToString) -> Self {
        Self(key.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Leaves a known repository as it is, since a late webhook may name an installation that is gone.
pub(super) async fn add_if_new(
    connection: &mut AnyConnection,
    repository: &RepoKey,
    installation: i64,
) -> Result<(), StoreError> {
    let insert = sqlx::query("INSERT INTO repositories (id, installation) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    insert.bind(repository.as_str()).bind(installation).execute(connection).await?;
    Ok(())
}

impl Store {
    /// Records the repository's installation. If it had removed the App, the deletion of its records is cancelled.
    pub async fn remember_repository(&self, repository: &RepoKey, installation: i64) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO repositories (id, installation) VALUES ($1, $2)
             ON CONFLICT (id) DO UPDATE SET installation = $2, removed_at = 0
             WHERE repositories.installation <> $2 OR repositories.removed_at <> 0",
        );
        upsert.bind(repository.as_str()).bind(installation).execute(&self.pool).await?;
        Ok(())
    }

    /// `None` if the repository is unknown, or has removed the App.
    pub async fn installation_of(&self, repository: &RepoKey) -> Result<Option<i64>, StoreError> {
        let select = sqlx::query_scalar("SELECT installation FROM repositories WHERE id = $1 AND removed_at = 0");
        Ok(select.bind(repository.as_str()).fetch_optional(&self.pool).await?)
    }

    pub async fn installations(&self) -> Result<Vec<i64>, StoreError> {
        let select = sqlx::query_scalar("SELECT DISTINCT installation FROM repositories WHERE removed_at = 0");
        Ok(select.fetch_all(&self.pool).await?)
    }

    pub async fn repositories_of(&self, installation: i64) -> Result<Vec<RepoKey>, StoreError> {
        let select = sqlx::query_scalar("SELECT id FROM repositories WHERE installation = $1 AND removed_at = 0");
        Ok(select.bind(installation).fetch_all(&self.pool).await?.into_iter().map(RepoKey).collect())
    }

    pub(super) async fn repositories(&self) -> Result<Vec<RepoKey>, StoreError> {
        Ok(sqlx::query_scalar("SELECT id FROM repositories")
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(RepoKey)
            .collect())
    }

    /// Notes that an installation's repositories, or one of them, have removed the App, and stops their jobs.
    pub async fn mark_removed(&self, installation: i64, only: Option<&RepoKey>) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        let only = only.map_or("", RepoKey::as_str);
        let stop = "DELETE FROM jobs WHERE installation = $1 AND repository <> '' AND ($2 = '' OR repository = $2)";
        sqlx::query(stop).bind(installation).bind(only).execute(&mut *transaction).await?;
        let mark = "UPDATE repositories SET removed_at = $3 WHERE installation = $1 AND ($2 = '' OR id = $2) AND removed_at = 0";
        sqlx::query(mark).bind(installation).bind(only).bind(now()).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Deletes all that is stored of the repositories that removed the App at least this long ago.
    pub async fn prune_removed(&self, age: Duration) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM repositories WHERE removed_at <> 0 AND removed_at <= $1");
        delete.bind(now() - millis(age)).execute(&self.pool).await?;
        Ok(())
    }

    /// A fact that another version of Sprag wrote in another form reads as absent.
    pub async fn fact<T: DeserializeOwned>(&self, repository: &RepoKey, name: &str) -> Result<Option<T>, StoreError> {
        let select = sqlx::query_scalar("SELECT value FROM repository_facts WHERE repository = $1 AND name = $2");
        let value: Option<String> = select.bind(repository.as_str()).bind(name).fetch_optional(&self.pool).await?;
        Ok(value.and_then(|value| serde_json::from_str(&value).ok()))
    }

    /// The fact of this name for each repository that has it and has not removed the App.
    pub async fn facts<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, StoreError> {
        let select = sqlx::query_scalar(
            "SELECT value FROM repository_facts JOIN repositories ON id = repository WHERE name = $1 AND removed_at = 0",
        );
        let values: Vec<String> = select.bind(name).fetch_all(&self.pool).await?;
        Ok(values.iter().filter_map(|value| serde_json::from_str(value).ok()).collect())
    }

    /// Does nothing for a repository that has been forgotten.
    pub async fn set_fact(&self, repository: &RepoKey, name: &str, value: &impl Serialize) -> Result<(), StoreError> {
        let value = serde_json::to_string(value).expect("facts are plain data");
        let upsert = sqlx::query(
            "INSERT INTO repository_facts (repository, name, value) SELECT id, $2, $3 FROM repositories WHERE id = $1
             ON CONFLICT (repository, name) DO UPDATE SET value = $3",
        );
        upsert.bind(repository.as_str()).bind(name).bind(value).execute(&self.pool).await?;
        Ok(())
    }
}
