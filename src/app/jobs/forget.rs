use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Backfill, Identity, Job, JobError, Run};
use crate::app::disk;
use crate::github::Repo;
use crate::store::{Lane, RepoKey};

const MOMENT: Duration = Duration::from_secs(2);
/// The name of the fact that records that a repository's jobs were dropped and have not been restarted.
pub(super) const WAS_REMOVED: &str = "was-removed";

/// Stops the work on repositories that have removed the App, and deletes their files. Their records stay for some
/// days, since an App is often removed only to be installed again.
#[derive(Serialize, Deserialize)]
pub struct Forget {
    pub installation: i64,
    /// `None` for all of the installation's repositories.
    pub only: Option<Vec<u64>>,
}

impl Job for Forget {
    const KIND: &'static str = "forget";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::of_some(self.installation, &self.only)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        // Do this a second time, because a running job takes a moment to notice its cancellation and may write files
        // until then.
        self.mark_removed(run).await?;
        tokio::time::sleep(MOMENT).await;
        self.mark_removed(run).await?;
        run.app.store.prune_removed(run.app.settings.limits.keep_after_removal()).await?;
        let are_gone = disk::delete_forgotten_folders(&run.app).await?;
        if are_gone { Ok(()) } else { Err(JobError::Wait(MOMENT)) }
    }
}

impl Forget {
    async fn mark_removed(&self, run: &Run) -> Result<(), JobError> {
        let store = &run.app.store;
        let only: Option<Vec<RepoKey>> = self.only.as_ref().map(|ids| ids.iter().map(RepoKey::new).collect());
        for key in store.repositories_of(self.installation).await? {
            if only.as_ref().is_none_or(|only| only.contains(&key)) {
                store.set_fact(&key, WAS_REMOVED, &true).await?;
            }
        }
        let Some(only) = only else { return Ok(store.mark_removed(self.installation, None).await?) };
        for key in &only {
            store.mark_removed(self.installation, Some(key)).await?;
        }
        Ok(())
    }
}

/// Asks GitHub which of the known repositories an installation still covers. When it is narrowed from all repositories
/// to selected ones, the webhook does not list the removed ones.
#[derive(Serialize, Deserialize)]
pub struct CheckInstallation {
    pub installation: i64,
    /// The repositories that the same webhook lists as added.
    pub added: Vec<Repo>,
    /// The webhook announced a removal, so an unchanged list may be out of date.
    pub expects_removal: bool,
}

impl CheckInstallation {
    /// An unchanged list may also be correct, so it is accepted after about fifteen seconds.
    const RETRIES_IF_UNCHANGED: u32 = 4;
}

impl Job for CheckInstallation {
    const KIND: &'static str = "check-installation";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        let added: Vec<u64> = self.added.iter().map(|repo| repo.id).collect();
        Identity::of_some(self.installation, &added)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let installation = self.installation;
        let github = &run.app.github;
        if !self.added.is_empty() {
            run.enqueue(&Backfill { installation, repos: self.added.clone() }).await?;
        }
        let known = run.app.store.repositories_of(installation).await?;
        if known.is_empty() {
            return Ok(());
        }
        let listed: HashSet<u64> = match github.repositories(installation).await {
            Err(error) if error.is_refusal() => HashSet::new(),
            listed => listed?.iter().map(|repo| repo.id).collect(),
        };
        let mut gone = Vec::new();
        for id in known.iter().filter_map(|key| key.as_str().parse().ok()).filter(|id| !listed.contains(id)) {
            // Pagination can skip an entry if the list changes between two pages, so confirm each missing repository
            // separately.
            if !github.has_repository(installation, id).await? {
                gone.push(id);
            }
        }
        if !gone.is_empty() {
            return run.enqueue(&Forget { installation, only: Some(gone) }).await;
        }
        if self.expects_removal && run.failures < Self::RETRIES_IF_UNCHANGED {
            return Err(JobError::Lagging("GitHub still lists every known repository".into()));
        }
        Ok(())
    }
}
