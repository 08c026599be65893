use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::guard::Guard;
use super::investigate::{analyst_time, time_limit};
use super::{Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Revisions, Task};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::app::review::ReviewSubject;
use crate::config::server::Limits;
use crate::engine::guard::GuardReport;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::report::publication::{self, Check, CheckResult};
use crate::store::{Lane, Overlap, Urgency};
use crate::workflow::{self, WorkflowError};

/// A larger report is not stored, so its regressions get no proof.
const LARGEST_REPORT: usize = 16 << 20;

/// Runs after a guard that found regressions, and adds the hunks that caused them, with fixes, to the guard's result.
#[derive(Serialize, Deserialize)]
pub struct Prove {
    pub repo: Repo,
    pub subject: ReviewSubject,
    pub attempt: String,
    pub base_tip: CommitId,
    /// Only in jobs that an earlier version queued. The report is now read from the store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    report: Option<GuardReport>,
}

#[derive(Serialize, Deserialize)]
pub struct ProveTask {
    revisions: Revisions,
    report: GuardReport,
    job: String,
    time: Duration,
}

impl Task for ProveTask {
    const KIND: &'static str = "prove";
    /// `None` if nothing was proved.
    type Output = Option<CheckResult>;

    fn run(self, analysis: &Analysis) -> Result<Self::Output, WorkflowError> {
        let comparison = analysis.compare(&self.revisions)?;
        let effort = analysis.effort(self.job, self.time);
        let proofs = workflow::analyst::prove(&comparison, &self.report, analysis.executor(), effort)?;
        Ok((!proofs.is_empty()).then(|| publication::proved(&self.report, &comparison.change, &proofs)))
    }
}

impl Job for Prove {
    const KIND: &'static str = "prove";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;
    const OVERLAP: Overlap = Overlap::Interrupt;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        time_limit(limits)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        self.prove(run).await?;
        self.delete_report(run).await
    }

    async fn give_up(&self, run: &Run, _: &str) -> Result<(), JobError> {
        self.delete_report(run).await
    }
}

impl Prove {
    /// Serialises the report for the proof job to read. `None` if it has no unwaived regression, or is too large to
    /// store.
    pub(super) fn report_to_prove(report: &GuardReport) -> Option<String> {
        report.tests.regressions.iter().find(|test| test.waiver.is_none())?;
        serde_json::to_string(report).ok().filter(|json| json.len() <= LARGEST_REPORT)
    }

    /// Stores the guard's report and queues a proof, if the guard was of a pull request.
    pub(super) async fn queue_after(run: &Run, guard: &Guard, json: &str) -> Result<(), JobError> {
        if guard.subject.pull().is_none() {
            return Ok(());
        }
        let Guard { repo, subject, attempt, base_tip } = guard.clone();
        run.app.store.save_guard_report(&key_of(&repo), &subject.to_string(), &attempt, json).await?;
        run.enqueue(&Self { repo, subject, attempt, base_tip, report: None }).await
    }

    async fn prove(&self, run: &Run) -> Result<(), JobError> {
        let review = run.review(&self.repo, self.subject).await?;
        let guard = review.round.as_ref().and_then(|round| round.attempts.get(&Check::Guard));
        if review.is_closed || guard.is_none_or(|guard| guard.id != self.attempt) {
            return Ok(());
        }
        let Some(report) = self.load_report(run).await? else { return Ok(()) };

        let copy = LocalCopy::open(run, &self.repo).await?;
        copy.ensure(&[report.head, self.base_tip]).await?;
        let revisions = Revisions::change("", self.base_tip, report.head);
        let task = ProveTask { revisions, report, job: format!("prove {}", self.attempt), time: analyst_time(run) };
        let Some(result) = copy.execute(task, self.subject.change()).await? else { return Ok(()) };
        run.update(&self.repo, self.subject, |review| review.amend_guard(&self.attempt, result.clone())).await
    }

    /// `None` if an earlier run of this job has finished the proof, or a later guard has replaced the report.
    async fn load_report(&self, run: &Run) -> Result<Option<GuardReport>, JobError> {
        if self.report.is_some() {
            return Ok(self.report.clone());
        }
        let stored = run.app.store.guard_report(&key_of(&self.repo), &self.subject.to_string(), &self.attempt).await?;
        let Some(json) = stored else { return Ok(None) };
        // During an upgrade, a newer Sprag on the same database may be able to read it.
        serde_json::from_str(&json)
            .map(Some)
            .map_err(|error| JobError::Transient(format!("could not read the guard's stored report: {error}")))
    }

    async fn delete_report(&self, run: &Run) -> Result<(), JobError> {
        run.app.store.delete_guard_report(&key_of(&self.repo), &self.subject.to_string(), &self.attempt).await?;
        Ok(())
    }
}
