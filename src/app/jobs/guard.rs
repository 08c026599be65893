use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::mutate::Mutate;
use super::prove::Prove;
use super::{Identity, Job, JobError, Run, readiness};
use crate::app::local::LocalCopy;
use crate::app::review::{Base, Review, ReviewSubject, Round};
use crate::engine::guard::GuardReport;
use crate::engine::model::CommitId;
use crate::engine::model::history::RunOrigin;
use crate::github::Repo;
use crate::report::publication::{self, Check, CheckResult, Progress};
use crate::store::{Lane, Overlap};
use crate::workflow;

/// Runs the tests on the base and on the head. It is queued only for code that is allowed to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    pub repo: Repo,
    pub subject: ReviewSubject,
    pub attempt: String,
    pub base_tip: CommitId,
}

/// What the jobs that follow a guard need.
struct Judged {
    report: GuardReport,
    /// `None` if no mutants are to be tried.
    mutant_budget: Option<Duration>,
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
        let (result, report) = self.judge(run, &round).await?;
        let Some(Judged { report, mutant_budget }) = report else { return self.conclude(run, result).await };
        let conclude = |review: &mut Review| _ = review.conclude_guard(&self.attempt, result.clone());
        run.update(&self.repo, self.subject, conclude).await?;
        if let Some(budget) = mutant_budget {
            Mutate::queue_after(run, self, budget).await?;
        }
        Prove::queue_if_needed(run, self, &report).await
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

    async fn judge(&self, run: &Run, round: &Round) -> Result<(CheckResult, Option<Judged>), JobError> {
        let copy = LocalCopy::open(run, &self.repo).await?;
        let head = round.target.head;
        let base_tip = self.base_tip;
        // The analysis may have run on another machine, so the commits may be missing here.
        copy.ensure(&[head, base_tip]).await?;
        let mut comparison = copy.compare(round.target.base.as_ref().map_or("", Base::name), base_tip, head).await?;

        tracing::info!(%head, "running the guard");
        let executor = copy.executor(self.subject.change()).await?;
        let waivers = round.guard_waivers();
        let is_fork = round.proposal.as_ref().is_some_and(|it| it.is_from_fork);
        comparison.origin = RunOrigin { branch: Some(self.subject.to_string()), is_fork };
        let guard = copy.analyze(move |_| {
            let report = workflow::guard::run(&comparison, &executor, &waivers)?;
            let mutant_budget = workflow::mutants::budget_after(&comparison, &report)?;
            Ok((publication::guard(&report, &comparison.change), report, mutant_budget))
        });
        let (result, report, mutant_budget) = guard.await?;
        if report.tests.before.passed > 0 {
            readiness::note_success(run, &self.repo).await?;
        } else if let Some(doubt) = report.base_obstacle()
            && !readiness::has_worked(run, &self.repo).await?
        {
            return Ok((publication::not_set_up(&doubt.gap.message, &doubt.output), None));
        }
        Ok((result, Some(Judged { report, mutant_budget })))
    }
}
