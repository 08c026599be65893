//! Updates the stored review of a pull request from its current state on GitHub.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::review::{Base, PullFacts, Review, ReviewSubject, ReviewTarget};
use crate::engine::model::CommitId;
use crate::github::{HeadOwner, Pull, Repo};
use crate::report::publication::Check;
use crate::store::Lane;

/// Reads a pull request from the API. Webhooks arrive late and out of order, so they serve only as a trigger.
#[derive(Clone, Serialize, Deserialize)]
pub struct Refresh {
    pub repo: Repo,
    pub number: u64,
    /// The head before the push, according to the webhook.
    pub former_head: Option<CommitId>,
    /// When the pull request was last changed, according to the webhook.
    pub updated_at: Option<Timestamp>,
}

impl Refresh {
    pub fn of(repo: &Repo, number: u64) -> Self {
        Self { repo: repo.clone(), number, former_head: None, updated_at: None }
    }

    /// Whether the API's answer is older than the webhook.
    fn is_newer_than(&self, pull: &Pull) -> bool {
        let has_older_date = self.updated_at.zip(pull.updated_at).is_some_and(|(announced, shown)| shown < announced);
        has_older_date || self.former_head == Some(pull.head)
    }
}

impl Job for Refresh {
    const KIND: &'static str = "refresh";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.number)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let pull = run.app.github.on(&self.repo).pull(self.number).await?;
        if self.is_newer_than(&pull) {
            run.enqueue(&CatchUp(self.clone())).await?;
        }
        observe(run, &self.repo, self.number, &pull).await
    }
}

/// Waits until the API shows what a webhook announced. It is a separate job, so that later events neither replace it
/// nor wait behind it.
#[derive(Serialize, Deserialize)]
pub struct CatchUp(Refresh);

impl Job for CatchUp {
    const KIND: &'static str = "catch-up";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        self.0.identity()
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let Refresh { repo, number, .. } = &self.0;
        let pull = run.app.github.on(repo).pull(*number).await?;
        if self.0.is_newer_than(&pull) {
            return Err(JobError::Lagging("GitHub still shows the pull request as it was before the webhook".into()));
        }
        run.enqueue(&Refresh::of(repo, *number)).await
    }
}

/// Asks GitHub for a pull request, and corrects the record if it is out of date, as after a lost webhook or a restore.
pub(super) async fn confirm(run: &Run, repo: &Repo, number: u64) -> Result<Pull, JobError> {
    // Read the stored review first, so that it cannot be newer than GitHub's answer.
    let review = run.review(repo, ReviewSubject::Pull(number)).await?;
    let pull = run.app.github.on(repo).pull(number).await?;
    if !is_recorded(&review, number, &pull) {
        observe(run, repo, number, &pull).await?;
    }
    Ok(pull)
}

fn is_recorded(review: &Review, number: u64, pull: &Pull) -> bool {
    let Some(round) = review.open_round() else { return !pull.is_open };
    let is_same = |known: &PullFacts| *known == facts(pull, known.is_untrusted);
    pull.is_open && round.target == target(number, pull) && round.proposal.as_ref().is_some_and(is_same)
}

async fn observe(run: &Run, repo: &Repo, number: u64, pull: &Pull) -> Result<(), JobError> {
    let subject = ReviewSubject::Pull(number);
    if !pull.is_open {
        return run.update(repo, subject, Review::close).await;
    }
    let facts = facts(pull, !run.trusts_head(repo, pull).await?);
    run.update(repo, subject, |review| review.observe(target(number, pull), Some(facts.clone()), &Check::ALL)).await
}

fn target(number: u64, pull: &Pull) -> ReviewTarget {
    ReviewTarget {
        head: pull.head,
        head_ref: format!("refs/pull/{number}/head"),
        base: Some(Base { full_ref: format!("refs/heads/{}", pull.base_branch), commit: None }),
    }
}

fn facts(pull: &Pull, is_untrusted: bool) -> PullFacts {
    PullFacts {
        is_untrusted,
        is_from_fork: pull.head_owner != HeadOwner::SameRepository,
        author: pull.author.clone(),
        is_draft: pull.is_draft,
        labels: pull.labels.clone(),
        text: pull.text.clone(),
    }
}
