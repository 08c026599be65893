//! Detects when a push to a base branch changes the merge base or the settings of its pull requests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::{Identity, Job, JobError, Run};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::app::review::{Basis, Review, ReviewSubject};
use crate::config::repository::settings_path;
use crate::engine::model::CommitId;
use crate::engine::repo::Snapshot;
use crate::github::Repo;
use crate::store::Lane;

/// How long to wait before checking again, if a pull request is still being analysed.
const RETRY_DELAY: Duration = Duration::from_secs(3);

/// A branch was pushed to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pushed {
    pub repo: Repo,
    pub branch: String,
    pub former_tip: Option<CommitId>,
    pub is_forced: bool,
}

impl Job for Pushed {
    const KIND: &'static str = "pushed";
    const LANE: Lane = Lane::Events;

    /// Force-pushes have their own key, so that a later ordinary push cannot replace one in the queue.
    fn identity(&self) -> Identity {
        Identity::within(&self.repo, format!("{}/{}", self.is_forced, self.branch))
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        if self.branch == self.repo.default_branch {
            run.enqueue(&Baseline { repo: self.repo.clone(), former_tip: self.former_tip }).await?;
        }
        if run.app.store.open_reviews(&key_of(&self.repo)).await?.is_empty() {
            return Ok(());
        }
        let pulls = run.app.github.on(&self.repo).open_pulls_into(&self.branch).await?;
        if pulls.is_empty() {
            return Ok(());
        }
        run.enqueue(&CheckBase { push: self.clone(), pulls }).await
    }
}

/// Reruns the checks of each pull request whose merge base or settings the push has changed.
#[derive(Serialize, Deserialize)]
pub struct CheckBase {
    push: Pushed,
    pulls: Vec<u64>,
}

impl Job for CheckBase {
    const KIND: &'static str = "check-base";
    const LANE: Lane = Lane::Analysis;

    fn identity(&self) -> Identity {
        self.push.identity()
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let Pushed { repo, branch, former_tip, is_forced } = &self.push;
        let mut judged = Vec::new();
        let mut is_any_analyzing = false;
        for &number in &self.pulls {
            let review = match run.review(repo, ReviewSubject::Pull(number)).await {
                Err(JobError::UnreadableReview(_)) => continue,
                review => review?,
            };
            match review.open_round() {
                // This pull request is still being analysed, and that analysis may have fetched the base just before
                // the push.
                Some(round) if round.starting().next().is_some() => is_any_analyzing = true,
                Some(round) if round.target.base.as_ref().is_some_and(|base| base.name() == branch) => {
                    judged.push((number, round.target.clone(), round.basis.clone()));
                }
                _ => {}
            }
        }
        let copy = LocalCopy::open(run, repo).await?;
        let head_refs = judged.iter().map(|(_, target, _)| target.head_ref.clone());
        let tips = copy.fetch([format!("refs/heads/{branch}")].into_iter().chain(head_refs).collect()).await?;
        let Some(tip) = tips[0] else { return Ok(()) };

        let is_forced = *is_forced;
        let outdated = copy.read_git(move |repository| {
            let settings = settings_blob(&repository.snapshot(tip)?);
            judged.retain(|(_, target, basis)| match basis {
                Some(basis) => {
                    let merge_base = repository.merge_base(tip, target.head).ok();
                    merge_base != Some(basis.merge_base) || settings != basis.settings
                }
                // No merge base and settings were recorded, because the analysis failed or an older version of Sprag
                // ran it. Rerun only after a force-push.
                None => is_forced,
            });
            Ok(judged)
        });
        for (number, target, basis) in outdated.await? {
            let judge_again = |review: &mut Review| {
                if review.open_round().is_some_and(|round| round.target == target && round.basis == basis) {
                    review.rerun_on_new_base();
                }
            };
            run.update(repo, ReviewSubject::Pull(number), judge_again).await?;
        }
        if *former_tip == Some(tip) {
            return Err(still_at_former_tip(branch));
        }
        if is_any_analyzing { Err(JobError::Wait(RETRY_DELAY)) } else { Ok(()) }
    }
}

pub(super) fn still_at_former_tip(branch: &str) -> JobError {
    JobError::Lagging(format!("GitHub still shows `{branch}` as it was before the push"))
}

/// Records the merge base and the settings that a head is checked against. The settings come from `base_tip`.
pub(super) fn basis(merge_base: CommitId, base_tip: &Snapshot) -> Basis {
    Basis { merge_base, settings: settings_blob(base_tip) }
}

fn settings_blob(snapshot: &Snapshot) -> Option<String> {
    snapshot.entry(settings_path(snapshot)).map(|file| hex::encode(file.blob.0))
}
