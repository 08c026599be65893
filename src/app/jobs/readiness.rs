//! Whether the guard has ever worked on a repository. Until it has, a base that cannot run blocks nobody.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{JobError, Run};
use crate::app::key_of;
use crate::config::repository::settings_path;
use crate::engine::index::FileRole;
use crate::engine::model::CacheKey;
use crate::github::Repo;
use crate::workflow::{Comparison, WorkflowError};

/// Two facts, so that a late failure can never overwrite a success.
const HAS_WORKED: &str = "guard-has-worked";
const FAILED_SETUPS: &str = "guard-failed-setups";
const REMEMBERED: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct FailedSetup {
    /// What it was tried with: see [`fingerprint`].
    pub fingerprint: String,
    pub cause: String,
    pub output: String,
}

/// `None` once the guard has worked.
pub async fn failed_setups(run: &Run, repo: &Repo) -> Result<Option<Vec<FailedSetup>>, JobError> {
    let (store, key) = (&run.app.store, key_of(repo));
    if store.fact(&key, HAS_WORKED).await? == Some(true) {
        return Ok(None);
    }
    Ok(Some(store.fact(&key, FAILED_SETUPS).await?.unwrap_or_default()))
}

pub async fn note_success(run: &Run, repo: &Repo) -> Result<(), JobError> {
    Ok(run.app.store.set_fact(&key_of(repo), HAS_WORKED, &true).await?)
}

pub async fn note_failure(run: &Run, repo: &Repo, failed: FailedSetup) -> Result<(), JobError> {
    let mut all = failed_setups(run, repo).await?.unwrap_or_default();
    all.retain(|earlier| earlier.fingerprint != failed.fingerprint);
    all.insert(0, failed);
    all.truncate(REMEMBERED);
    Ok(run.app.store.set_fact(&key_of(repo), FAILED_SETUPS, &all).await?)
}

/// Changes with the settings, and with a manifest or a lock file of either side.
pub fn fingerprint(comparison: &Comparison) -> Result<String, WorkflowError> {
    let tip = comparison.context.repository.snapshot(comparison.base_tip)?;
    let files = comparison.base.files().chain(comparison.head.files());
    let manifests = files.filter(|file| FileRole::of(&file.path) == FileRole::Dependencies);
    let inputs: BTreeSet<_> =
        manifests.chain(tip.entry(settings_path(&tip))).map(|file| (&file.path, file.blob)).collect();
    Ok(hex::encode(CacheKey::new("setup", &inputs).digest))
}
