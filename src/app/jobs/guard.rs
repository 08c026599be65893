use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::mutate::Mutate;
use super::prove::Prove;
use super::{Identity, Job, JobError, Run, readiness};
use crate::app::analysis::{Analysis, Notice, Revisions, Task};
use crate::app::local::{Access, LocalCopy};
use crate::app::review::{Base, Review, ReviewSubject, Round};
use crate::engine::guard::{GuardReport, Mode, Waiver};
use crate::engine::model::CommitId;
use crate::engine::model::history::RunOrigin;
use crate::github::Repo;
use crate::report::publication::{self, Check, CheckResult, Progress};
use crate::store::{Lane, Overlap};
use crate::workflow::guard::Request;
use crate::workflow::{self, WorkflowError};

/// Runs the tests on the base and on the head. It is queued only for code that is allowed to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    pub repo: Repo,
    pub subject: ReviewSubject,
    pub attempt: String,
    pub base_tip: CommitId,
}

#[derive(Serialize, Deserialize)]
pub struct GuardTask {
    revisions: Revisions,
    waivers: Vec<Waiver>,
    origin: RunOrigin,
    is_rerun: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Judged {
    result: CheckResult,
    has_base_passed: bool,
    /// The result to show instead if the base cannot run and the guard has never worked in this repository.
    not_set_up: Option<CheckResult>,
    /// The report as JSON, if it has regressions to prove.
    to_prove: Option<String>,
    /// `None` if no mutants are to be tried.
    mutant_budget: Option<Duration>,
}

impl Task for GuardTask {
    const KIND: &'static str = "guard";
    type Output = Judged;

    fn run(self, analysis: &Analysis) -> Result<Judged, WorkflowError> {
        let mut comparison = analysis.compare(&self.revisions)?;
        comparison.origin = self.origin;
        let notify = |first: &GuardReport| {
            analysis.notify(Notice::FirstFailure(publication::first_failure(first, &comparison.change).into()));
        };
        let mode = Mode { is_rerun: self.is_rerun, ..Mode::default() };
        let request = Request { waivers: &self.waivers, mode, on_first_failure: Some(&notify) };
        let report = workflow::guard::run(&comparison, analysis.executor(), request)?;
        Ok(Judged {
            result: publication::guard(&report, &comparison.change),
            has_base_passed: report.tests.before.passed > 0,
            not_set_up: report.base_obstacle().map(|doubt| publication::not_set_up(&doubt.gap.message, &doubt.output)),
            to_prove: Prove::report_to_prove(&report),
            mutant_budget: workflow::mutants::budget_after(&comparison, &report)?,
        })
    }
}

impl Job for Guard {
    const KIND: &'static str = "guard";
    const LANE: Lane = Lane::Execution;
    const OVERLAP: Overlap = Overlap::Interrupt;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let begin = |review: &mut Review| {
            review.advance(Check::Guard, &self.attempt, Progress::Running).then(|| review.round.clone())
        };
        let Some(round) = run.update(&self.repo, self.subject, begin).await?.flatten() else { return Ok(()) };
        let Judged { result, has_base_passed, not_set_up, to_prove, mutant_budget } = self.judge(run, &round).await?;
        if has_base_passed {
            readiness::note_success(run, &self.repo).await?;
        } else if let Some(not_set_up) = not_set_up
            && !readiness::has_worked(run, &self.repo).await?
        {
            return self.conclude(run, not_set_up).await;
        }
        let conclude = |review: &mut Review| _ = review.conclude_guard(&self.attempt, result.clone());
        run.update(&self.repo, self.subject, conclude).await?;
        if let Some(budget) = mutant_budget {
            Mutate::queue_after(run, self, budget).await?;
        }
        match to_prove {
            Some(report) => Prove::queue_after(run, self, &report).await,
            None => Ok(()),
        }
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.conclude(run, publication::failed(cause)).await
    }
}

impl Guard {
    async fn conclude(&self, run: &Run, result: CheckResult) -> Result<(), JobError> {
        run.update(&self.repo, self.subject, |review| review.conclude(Check::Guard, &self.attempt, result.clone()))
            .await
    }

    async fn judge(&self, run: &Run, round: &Round) -> Result<Judged, JobError> {
        let copy = LocalCopy::open(run, &self.repo).await?;
        let head = round.target.head;
        // The analysis may have run on another machine, so the commits may be missing here.
        copy.ensure(&[head, self.base_tip]).await?;

        tracing::info!(%head, "running the guard");
        let is_fork = round.proposal.as_ref().is_some_and(|it| it.is_from_fork);
        let task = GuardTask {
            revisions: Revisions::change(round.target.base.as_ref().map_or("", Base::name), self.base_tip, head),
            waivers: round.guard_waivers(),
            origin: RunOrigin { branch: Some(self.subject.to_string()), is_fork },
            is_rerun: round.attempts.get(&Check::Guard).is_some_and(|attempt| attempt.is_requested),
        };
        let (notices, mut received) = mpsc::channel(1);
        let access = Access { change: Some(self.subject.change()), notices: Some(notices), file: None };
        let publish_first_failure = async {
            if let Some(Notice::FirstFailure(result)) = received.recv().await {
                let show = |review: &mut Review| {
                    review.advance(Check::Guard, &self.attempt, Progress::Failing(result.clone()))
                };
                if let Err(error) = run.update(&self.repo, self.subject, show).await {
                    tracing::warn!(%error, "could not publish the first failure");
                }
            }
        };
        tokio::join!(copy.analyze_with(task, access), publish_first_failure).0
    }
}
