//! Catches up after a suspension or a removal, during which GitHub refused all calls and sent no webhooks.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Pushed, Refresh, Run};
use crate::app::key_of;
use crate::app::review::{Review, ReviewSubject};
use crate::github::{GitHubError, Repo};
use crate::report::publication::Check;
use crate::store::Lane;

const SUSPENDED_AT: &str = "suspended-at";
/// The assumed length of a suspension whose start is unknown.
const ASSUMED_SUSPENSION: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Notes when a suspension began.
#[derive(Serialize, Deserialize)]
pub struct Suspend {
    pub installation: i64,
    pub at: Timestamp,
}

impl Job for Suspend {
    const KIND: &'static str = "suspend";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::of_installation(self.installation)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        for key in run.app.store.repositories_of(self.installation).await? {
            run.app.store.set_fact(&key, SUSPENDED_AT, &self.at).await?;
        }
        Ok(())
    }
}

/// A suspension has ended.
#[derive(Serialize, Deserialize)]
pub struct Resume {
    pub installation: i64,
}

impl Job for Resume {
    const KIND: &'static str = "resume";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::of_installation(self.installation)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let store = &run.app.store;
        store.hasten_jobs(self.installation).await?;
        let mut suspended_at = None;
        for key in store.repositories_of(self.installation).await? {
            suspended_at = suspended_at.max(store.fact::<Timestamp>(&key, SUSPENDED_AT).await?);
        }
        let since = suspended_at.unwrap_or_else(|| Timestamp::now() - ASSUMED_SUSPENSION);
        let repos = match run.app.github.repositories(self.installation).await {
            Err(error @ GitHubError::Suspended) => return Err(JobError::Lagging(error.to_string())),
            repos => repos?,
        };
        for repo in repos {
            run.enqueue(&ResumeRepository { repo, since, has_lost_jobs: false }).await?;
        }
        Ok(())
    }
}

/// Refreshes the pull requests recorded as open, their base branches, and those that changed while Sprag had no access.
#[derive(Serialize, Deserialize)]
pub struct ResumeRepository {
    pub repo: Repo,
    pub since: Timestamp,
    /// The App was removed, which dropped the jobs of any unfinished checks.
    pub has_lost_jobs: bool,
}

impl Job for ResumeRepository {
    const KIND: &'static str = "resume-repository";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.has_lost_jobs)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let repo = &self.repo;
        let mut numbers = BTreeSet::from_iter(run.app.github.on(repo).open_pulls_updated_since(self.since).await?);
        let known = run.app.store.open_reviews(&key_of(repo)).await?;
        numbers.extend(known.iter().filter_map(|subject| subject.parse::<ReviewSubject>().ok()?.pull()));
        let mut bases = BTreeSet::new();
        for number in numbers {
            run.enqueue(&Refresh::of(repo, number)).await?;
            match run.review(repo, ReviewSubject::Pull(number)).await {
                Ok(review) => bases.extend(review.round.and_then(|round| Some(round.target.base?.name().to_owned()))),
                Err(JobError::UnreadableReview(_)) => {}
                Err(error) => return Err(error),
            }
        }
        if self.has_lost_jobs {
            run.update_open_pulls(repo, start_unfinished_checks_again).await?;
        }
        for branch in bases {
            run.enqueue(&Pushed { repo: repo.clone(), branch, former_tip: None, is_forced: false }).await?;
        }
        Ok(())
    }
}

fn start_unfinished_checks_again(review: &mut Review) {
    let Some(round) = review.open_round() else { return };
    let unfinished: Vec<Check> = Check::ALL.into_iter().filter(|check| round.result(*check).is_none()).collect();
    review.judge_again(&unfinished);
    review.revisit_scope();
    review.publish_again();
}
