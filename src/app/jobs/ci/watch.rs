use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::CiVerdict;
use crate::app::jobs::{Identity, Job, JobError, Run};
use crate::app::review::ReviewSubject;
use crate::github::Repo;
use crate::report::publication::Check;
use crate::store::Lane;

const BETWEEN_LOOKS: Duration = Duration::from_mins(5);

/// Polls for the CI verdict while a guard attempt waits, since no webhook announces that the deadline has passed.
#[derive(Serialize, Deserialize)]
pub struct WatchCi {
    pub repo: Repo,
    pub subject: ReviewSubject,
    pub attempt: String,
}

impl Job for WatchCi {
    const KIND: &'static str = "watch-ci";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, format!("{}/{}", self.subject, self.attempt))
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let round = run.review(&self.repo, self.subject).await?.round;
        let attempt = round.as_ref().and_then(|round| round.attempts.get(&Check::Guard));
        if attempt.is_none_or(|attempt| attempt.id != self.attempt || attempt.result().is_some()) {
            return Ok(());
        }
        run.enqueue(&CiVerdict { repo: self.repo.clone(), subject: self.subject }).await?;
        Err(JobError::Wait(BETWEEN_LOOKS))
    }
}
