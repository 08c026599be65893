use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::review::{Base, PullFacts, Review, Subject, Target};
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::Check;
use crate::store::Lane;

/// How often GitHub's API is asked again while it lags behind its own webhook.
const PATIENCE_WITH_LAG: u32 = 3;

/// Reads a pull request afresh. Webhooks come late and out of order, so they only tell that it is time to look.
#[derive(Serialize, Deserialize)]
pub struct Refresh {
    pub repo: Repo,
    pub number: u64,
    /// The head that a push is said to have replaced.
    pub former_head: Option<CommitId>,
}

impl Job for Refresh {
    const KIND: &'static str = "refresh";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.number)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let (api, subject) = (run.app.github.on(&self.repo), Subject::Pull(self.number));
        let pull = api.pull(self.number).await?;
        if !pull.is_open {
            return run.update(&self.repo, subject, Review::close).await;
        }
        if self.former_head == Some(pull.head) && run.failures < PATIENCE_WITH_LAG {
            return Err(JobError::Transient("GitHub still shows the head from before the push".into()));
        }
        let target = Target {
            head: pull.head,
            head_ref: format!("refs/pull/{}/head", self.number),
            base: Some(Base { full_ref: format!("refs/heads/{}", pull.base_branch), commit: None }),
        };
        let proposal = PullFacts {
            is_untrusted: pull.is_from_fork && !api.may_write(&pull.author).await?,
            is_from_fork: pull.is_from_fork,
            author: pull.author,
            is_draft: pull.is_draft,
            labels: pull.labels,
            text: pull.text,
        };
        run.update(&self.repo, subject, |review| review.observe(target.clone(), Some(proposal.clone()), &Check::ALL))
            .await
    }
}
