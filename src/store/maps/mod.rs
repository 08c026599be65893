//! The latest coverage maps of each repository.

mod packing;
mod trials;

use serde::{Deserialize, Serialize};

use super::database::now;
use super::{RepoKey, Store, StoreError};
use crate::engine::model::CommitId;
use crate::engine::model::coverage::CoverageMap;

/// A pull request that began a few merges ago still finds a map near its base.
const MAPS_KEPT: i64 = 5;

/// A coverage map in its stored form.
#[derive(Serialize, Deserialize)]
pub struct PackedMap {
    commit: CommitId,
    content: String,
}

impl PackedMap {
    pub fn of(map: &CoverageMap) -> Self {
        Self { commit: map.commit, content: packing::pack(map) }
    }

    /// `None` if it is damaged, or another version of Sprag wrote it in another form.
    pub fn unpack(self) -> Option<CoverageMap> {
        packing::unpack(&self.content, self.commit)
    }
}

impl Store {
    pub async fn save_map(&self, repository: &RepoKey, map: &PackedMap) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO coverage_maps (repository, commit_id, stored_at, content) VALUES ($1, $2, $3, $4)
             ON CONFLICT (repository, commit_id) DO UPDATE SET stored_at = $3, content = $4",
        );
        let upsert = upsert.bind(repository.as_str()).bind(map.commit.to_string()).bind(now());
        upsert.bind(&map.content).execute(&self.pool).await?;
        let prune = sqlx::query(
            "DELETE FROM coverage_maps WHERE repository = $1 AND commit_id NOT IN
             (SELECT commit_id FROM coverage_maps WHERE repository = $1 ORDER BY stored_at DESC LIMIT $2)",
        );
        prune.bind(repository.as_str()).bind(MAPS_KEPT).execute(&self.pool).await?;
        Ok(())
    }

    /// The most recently mapped first.
    pub async fn mapped_commits(&self, repository: &RepoKey) -> Result<Vec<CommitId>, StoreError> {
        let select =
            sqlx::query_scalar("SELECT commit_id FROM coverage_maps WHERE repository = $1 ORDER BY stored_at DESC");
        let commits: Vec<String> = select.bind(repository.as_str()).fetch_all(&self.pool).await?;
        Ok(commits.iter().filter_map(|commit| commit.parse().ok()).collect())
    }

    pub async fn map(&self, repository: &RepoKey, commit: CommitId) -> Result<Option<PackedMap>, StoreError> {
        let select = sqlx::query_scalar("SELECT content FROM coverage_maps WHERE repository = $1 AND commit_id = $2");
        let select = select.bind(repository.as_str()).bind(commit.to_string());
        let content: Option<String> = select.fetch_optional(&self.pool).await?;
        Ok(content.map(|content| PackedMap { commit, content }))
    }
}
