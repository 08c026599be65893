//! The repositories that Sprag knows, and small facts about each.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AnyConnection;

use super::{Store, StoreError};

/// Names a repository in the store, and its folder of state. It outlasts a rename.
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

pub(super) async fn remember(
    connection: &mut AnyConnection,
    repository: &RepoKey,
    installation: i64,
) -> Result<(), StoreError> {
    let upsert = sqlx::query(
        "INSERT INTO repositories (id, installation) VALUES ($1, $2)
         ON CONFLICT (id) DO UPDATE SET installation = $2 WHERE repositories.installation <> $2",
    );
    upsert.bind(repository.as_str()).bind(installation).execute(connection).await?;
    Ok(())
}

impl Store {
    pub async fn remember_repository(&self, repository: &RepoKey, installation: i64) -> Result<(), StoreError> {
        remember(&mut *self.pool.acquire().await?, repository, installation).await
    }

    pub async fn knows_repository(&self, repository: &RepoKey) -> Result<bool, StoreError> {
        let select = sqlx::query("SELECT id FROM repositories WHERE id = $1").bind(repository.as_str());
        Ok(select.fetch_optional(&self.pool).await?.is_some())
    }

    pub async fn repositories_of(&self, installation: i64) -> Result<Vec<RepoKey>, StoreError> {
        let select = sqlx::query_scalar("SELECT id FROM repositories WHERE installation = $1").bind(installation);
        Ok(select.fetch_all(&self.pool).await?.into_iter().map(RepoKey).collect())
    }

    pub(super) async fn repositories(&self) -> Result<Vec<RepoKey>, StoreError> {
        Ok(sqlx::query_scalar("SELECT id FROM repositories")
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(RepoKey)
            .collect())
    }

    /// Deletes all that is stored of an installation's repositories, or of one of them, and stops their jobs.
    pub async fn forget(&self, installation: i64, only: Option<&RepoKey>) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for delete in [
            "DELETE FROM jobs WHERE installation = $1 AND repository <> '' AND ($2 = '' OR repository = $2)",
            "DELETE FROM repositories WHERE installation = $1 AND ($2 = '' OR id = $2)",
        ] {
            let delete = sqlx::query(delete).bind(installation).bind(only.map_or("", RepoKey::as_str));
            delete.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// A fact that another version of Sprag wrote in another form reads as absent.
    pub async fn fact<T: DeserializeOwned>(&self, repository: &RepoKey, name: &str) -> Result<Option<T>, StoreError> {
        let select = sqlx::query_scalar("SELECT value FROM repository_facts WHERE repository = $1 AND name = $2");
        let value: Option<String> = select.bind(repository.as_str()).bind(name).fetch_optional(&self.pool).await?;
        Ok(value.and_then(|value| serde_json::from_str(&value).ok()))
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
