use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run, refresh};
use crate::app::publish::checks::{CommitChecks, Published};
use crate::app::publish::{inline_comments, summary};
use crate::app::review::{Review, ReviewSubject, Round};
use crate::engine::model::CommitId;
use crate::github::{GitHubError, Repo};
use crate::report::publication::Check;
use crate::store::Lane;

/// Writes a stored review to GitHub, after checking with GitHub that the review is up to date. Only this job writes a
/// subject's checks and review comments, and only one runs per subject, so an older result cannot overwrite a newer
/// one.
#[derive(Serialize, Deserialize)]
pub struct Publish {
    pub repo: Repo,
    pub subject: ReviewSubject,
}

impl Job for Publish {
    const KIND: &'static str = "publish";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let api = run.app.github.on(&self.repo);
        let subject = self.subject;
        if run.review(&self.repo, subject).await?.round.is_none() {
            return Ok(());
        }
        let present_head = match subject.pull() {
            Some(number) => Some(refresh::confirm(run, &self.repo, number).await?.head),
            None => None,
        };
        let review = run.review(&self.repo, subject).await?;
        let Some(round) = &review.round else { return Ok(()) };
        let checks = CommitChecks::read(api, round.target.head).await?;
        let overtaken = checks.ahead_of(subject, round);
        if !overtaken.is_empty() && !review.is_closed {
            let judge_again = |now: &mut Review| {
                if now.round.as_ref().is_some_and(|now| !checks.ahead_of(subject, now).is_empty()) {
                    now.judge_again(&overtaken);
                }
            };
            return run.update(&self.repo, subject, judge_again).await;
        }

        let published = self.publish_checks(run, &review, round, &checks).await?;
        if let Some(wait) = published.postponed_for {
            return Err(JobError::Wait(wait));
        }
        self.retire_heads(run, &review, round).await?;
        let is_outdated = present_head != Some(round.target.head)
            || review.is_closed && (!overtaken.is_empty() || checks.has_verdict_lost_by(subject, round));
        let Some(number) = subject.pull().filter(|_| !is_outdated) else { return Ok(()) };
        let summarised = unless_refused(summary::publish(api, number, &review, round, &published).await);
        Ok(unless_refused(inline_comments::publish(api, number, &review, round).await).and(summarised)?)
    }

    /// This job rarely causes a crash, and without it the checks would stay open, so try once more.
    async fn give_up(&self, run: &Run, _: &str) -> Result<(), JobError> {
        self.run(run).await
    }
}

impl Publish {
    async fn publish_checks(
        &self,
        run: &Run,
        review: &Review,
        round: &Round,
        checks: &CommitChecks<'_>,
    ) -> Result<Published, JobError> {
        let head = round.target.head;
        self.confirm_others(run, head, checks).await?;
        let mut open = self.others_on(run, head).await?;
        if !review.is_closed {
            open.push((self.subject, round.clone()));
        }

        // Record that this head has been reported on before publishing the report, so that a command sent as soon as
        // the verdict appears is accepted.
        let is_first_report = round.result(Check::Guard).is_some() && round.reported_after_comment.is_none();
        let first_report = self.subject.pull().filter(|_| is_first_report);
        if let Some(number) = first_report {
            let comments = run.app.github.on(&self.repo).comments(number).await?;
            self.note_report(run, head, Some(comments.iter().map(|comment| comment.id).max().unwrap_or(0))).await?;
        }
        let published = checks.publish(self.subject, round, &open).await;
        if published.is_err() && first_report.is_some() {
            self.note_report(run, head, None).await?;
        }
        let published = published?;
        self.uncover_others(run, head).await?;
        Ok(published)
    }

    async fn note_report(&self, run: &Run, head: CommitId, newest_comment: Option<u64>) -> Result<(), JobError> {
        let change = |review: &mut Review| {
            if let Some(round) = review.round.as_mut().filter(|round| round.target.head == head) {
                round.reported_after_comment = newest_comment;
            }
        };
        run.update(&self.repo, self.subject, change).await
    }

    /// Ends the check runs on commits that are no longer the head.
    async fn retire_heads(&self, run: &Run, review: &Review, round: &Round) -> Result<(), JobError> {
        for &retired in review.retired_heads.iter().filter(|&&retired| retired != round.target.head) {
            let cancel = async {
                CommitChecks::read(run.app.github.on(&self.repo), retired).await?.cancel(self.subject, &[]).await
            };
            match cancel.await {
                // The commit is gone.
                Err(error) if error.is_refusal() => {
                    tracing::warn!(%error, "could not comment on the pull request that caused a regression")
                }
                cancelled => {
                    cancelled?;
                    self.uncover_others(run, retired).await?;
                }
            }
        }
        let done = review.retired_heads.len();
        if done == 0 {
            return Ok(());
        }
        run.update(&self.repo, self.subject, |now| _ = now.retired_heads.drain(..done.min(now.retired_heads.len())))
            .await
    }

    /// Refreshes every other pull request that is recorded with this head, or that has a check run on it.
    async fn confirm_others(&self, run: &Run, head: CommitId, checks: &CommitChecks<'_>) -> Result<(), JobError> {
        let subjects = run.subjects_on(&self.repo, head).await?.into_iter().chain(checks.subjects());
        let numbers: BTreeSet<u64> =
            subjects.filter(|other| *other != self.subject).filter_map(ReviewSubject::pull).collect();
        for number in numbers {
            match refresh::confirm(run, &self.repo, number).await {
                // GitHub can delete a pull request. Its stored review is then left unchanged.
                Ok(_) | Err(JobError::Lagging(_) | JobError::Permanent(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The open rounds of the other subjects with this head.
    async fn others_on(&self, run: &Run, head: CommitId) -> Result<Vec<(ReviewSubject, Round)>, JobError> {
        let mut rounds = Vec::new();
        for other in run.subjects_on(&self.repo, head).await?.into_iter().filter(|other| *other != self.subject) {
            let review = run.review(&self.repo, other).await?;
            if let Some(round) = review.open_round().filter(|round| round.target.head == head) {
                rounds.push((other, round.clone()));
            }
        }
        Ok(rounds)
    }

    /// Queues a publish job for each subject on this commit whose result should be visible but is not. Subjects publish
    /// concurrently, so this job's write may have come last and hidden a more severe result.
    async fn uncover_others(&self, run: &Run, head: CommitId) -> Result<(), JobError> {
        let mut open = self.others_on(run, head).await?;
        if open.is_empty() {
            return Ok(());
        }
        let own = run.review(&self.repo, self.subject).await?;
        if let Some(round) = own.open_round().filter(|round| round.target.head == head) {
            open.push((self.subject, round.clone()));
        }
        for subject in CommitChecks::read(run.app.github.on(&self.repo), head).await?.hidden_subjects(&open) {
            run.enqueue(&Self { repo: self.repo.clone(), subject }).await?;
        }
        Ok(())
    }
}

/// Ignores a refusal from GitHub, so that a locked conversation does not prevent the other results from being
/// published.
fn unless_refused(result: Result<(), GitHubError>) -> Result<(), GitHubError> {
    match result {
        Err(error) if error.is_refusal() && !error.may_be_lag() => {
            tracing::warn!(%error, "could not comment on the pull request that caused a regression");
            Ok(())
        }
        result => result,
    }
}
