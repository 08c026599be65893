use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::publish::{checks, remarks, summary};
use crate::app::review::{Review, Subject};
use crate::github::{GitHubError, Repo};
use crate::report::publication::Check;
use crate::store::Lane;

/// Makes GitHub show what a review holds. Its name is the lease on the subject: no other job writes there, and it
/// always reads the newest state, so an older result cannot overwrite a newer one.
#[derive(Serialize, Deserialize)]
pub struct Publish {
    pub repo: Repo,
    pub subject: Subject,
}

impl Job for Publish {
    const KIND: &'static str = "publish";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let (api, subject) = (run.app.github.on(&self.repo), self.subject);
        let review = run.review(&self.repo, subject).await?;
        let Some(round) = &review.round else { return Ok(()) };
        let head = round.target.head;

        let has_verdict = round.attempts.get(&Check::Guard).is_some_and(|guard| guard.result().is_some());
        let note = async |newest| {
            let change = |review: &mut Review| {
                if let Some(round) = review.round.as_mut().filter(|round| round.target.head == head) {
                    round.reported_after_comment = newest;
                }
            };
            run.update(&self.repo, subject, change).await
        };
        // Noted first, so that a command given the moment that the verdict shows is obeyed.
        let first_report = subject.pull().filter(|_| has_verdict && round.reported_after_comment.is_none());
        if let Some(number) = first_report {
            note(Some(api.comments(number).await?.iter().map(|comment| comment.id).max().unwrap_or(0))).await?;
        }
        let links = checks::publish(api, subject, round).await;
        if links.is_err() && first_report.is_some() {
            note(None).await?;
        }
        let links = links?;
        for &retired in review.retired_heads.iter().filter(|&&retired| retired != head) {
            unless_refused(checks::cancel_all(api, subject, retired).await)?;
        }
        if !review.retired_heads.is_empty() {
            let done = review.retired_heads.len();
            run.update(&self.repo, subject, |now| _ = now.retired_heads.drain(..done.min(now.retired_heads.len())))
                .await?;
        }
        if let Some(number) = subject.pull() {
            unless_refused(summary::publish(api, number, &review, round, &links).await)?;
            unless_refused(remarks::publish(api, number, &review, round).await)?;
        }
        Ok(())
    }

    /// When processes die, this job is seldom to blame, and without it the checks would stay open.
    async fn give_up(&self, run: &Run, _: &str) -> Result<(), JobError> {
        self.run(run).await
    }
}

/// A locked conversation or a commit that is gone must not keep the rest from being published.
fn unless_refused(result: Result<(), GitHubError>) -> Result<(), GitHubError> {
    match result {
        Err(error) if error.is_refusal() => {
            tracing::warn!(%error, "left out");
            Ok(())
        }
        result => result,
    }
}
