use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::review::{Base, Review, ReviewSubject, ReviewTarget};
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::Check;
use crate::store::Lane;

/// Starts or stops the checks of a merge queue's entry.
#[derive(Serialize, Deserialize)]
pub struct MergeGroup {
    pub repo: Repo,
    pub group: Group,
    pub is_destroyed: bool,
}

/// The merge group as the webhook describes it. Its base commit includes the entries ahead of it in the queue, so the
/// diff is that of one pull request.
#[derive(Serialize, Deserialize)]
pub struct Group {
    head_sha: CommitId,
    head_ref: String,
    base_sha: CommitId,
    base_ref: String,
}

impl Group {
    /// The branch is `gh-readonly-queue/BASE/pr-NUMBER-COMMIT`.
    fn pull(&self) -> Option<u64> {
        self.head_ref.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
    }
}

impl Job for MergeGroup {
    const KIND: &'static str = "merge-group";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.group.head_sha)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let Self { repo, group, .. } = self;
        let subject = ReviewSubject::MergeGroup(group.head_sha);
        if self.is_destroyed {
            return run.update(repo, subject, Review::close).await;
        }
        let waivers = match group.pull() {
            Some(number) => run.review(repo, ReviewSubject::Pull(number)).await?.round.map(|round| round.waivers),
            None => None,
        };
        let base = Some(Base { full_ref: group.base_ref.clone(), commit: Some(group.base_sha) });
        let target = ReviewTarget { head: group.head_sha, head_ref: group.head_ref.clone(), base };
        let begin = |review: &mut Review| {
            review.observe(target.clone(), None, &Check::ALL);
            if let Some((round, waivers)) = review.round.as_mut().zip(waivers.as_ref()) {
                round.waivers.clone_from(waivers);
            }
        };
        run.update(repo, subject, begin).await
    }
}
