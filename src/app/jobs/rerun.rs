use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::publish::ALLOW_BUTTON;
use crate::app::review::{Review, ReviewSubject, RunId};
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::Check;
use crate::store::Lane;

/// Someone pressed "Re-run", or the button that lets a fork's code run.
#[derive(Serialize, Deserialize)]
pub struct Rerun {
    pub repo: Repo,
    pub head: CommitId,
    /// `None` for all checks on that commit.
    pub run: Option<RunId>,
    pub button: Option<String>,
    pub user: String,
}

impl Job for Rerun {
    const KIND: &'static str = "rerun";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        let run = self.run.as_ref().map_or_else(|| self.head.to_string(), RunId::to_string);
        Identity::within(&self.repo, format!("{run}/{}/{}", self.user, self.button.as_deref().unwrap_or_default()))
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        if !run.may_write(&self.repo, &self.user).await? {
            tracing::info!(user = self.user, "refused, for lack of write access");
            return Ok(());
        }
        let (subjects, checks): (Vec<ReviewSubject>, &[Check]) = match &self.run {
            Some(id) => (vec![id.subject], std::slice::from_ref(&id.check)),
            None => (run.subjects_on(&self.repo, self.head).await?, &Check::ALL),
        };
        for subject in subjects {
            let ask = |review: &mut Review| {
                match &mut review.round {
                    Some(round) if round.target.head != self.head => return,
                    Some(round) if self.button.as_deref() == Some(ALLOW_BUTTON.identifier) => {
                        round.allowed_by = Some(self.user.clone());
                    }
                    _ => {}
                }
                review.request(subject, &run.delivery, checks);
            };
            run.update(&self.repo, subject, ask).await?;
        }
        Ok(())
    }
}
