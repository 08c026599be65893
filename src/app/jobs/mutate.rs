//! The jobs that try the mutants of a pull request, and add the survivors to the guard's result.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::guard::Guard;
use super::investigate::{analyst_time, time_limit};
use super::{CommandComment, Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Revisions, Task};
use crate::app::local::{LocalCopy, Revision};
use crate::app::review::{Review, ReviewSubject};
use crate::config::server::Limits;
use crate::engine::guard::Source;
use crate::engine::model::CommitId;
use crate::engine::mutants::MutantReport;
use crate::github::Repo;
use crate::report::document::Document;
use crate::report::publication::{self, Check, answers};
use crate::store::{Lane, Overlap, Urgency};
use crate::workflow::WorkflowError;
use crate::{report, workflow};

/// Runs after a guard that passed.
#[derive(Serialize, Deserialize)]
pub struct Mutate {
    repo: Repo,
    subject: ReviewSubject,
    attempt: String,
    base_tip: CommitId,
    budget: Duration,
}

impl Job for Mutate {
    const KIND: &'static str = "mutate";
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
        let review = run.review(&self.repo, self.subject).await?;
        let Some(round) = review.open_round() else { return Ok(()) };
        if round.attempts.get(&Check::Guard).is_none_or(|guard| guard.id != self.attempt) {
            return Ok(());
        }
        let head = round.target.head;

        let copy = LocalCopy::open(run, &self.repo).await?;
        copy.ensure(&[head, self.base_tip]).await?;
        let revisions = Revisions::change("", self.base_tip, head);
        let task =
            MutateTask { revisions, budget: Some(self.budget.min(analyst_time(run))), name: self.attempt.clone() };
        let Some(report) = copy.execute(task, self.subject.change()).await? else { return Ok(()) };
        run.update(&self.repo, self.subject, |review| add_survivors(review, &report)).await
    }
}

impl Mutate {
    pub(super) async fn queue_after(run: &Run, guard: &Guard, budget: Duration) -> Result<(), JobError> {
        let Guard { repo, subject, attempt, base_tip } = guard.clone();
        if subject.pull().is_none() {
            return Ok(());
        }
        run.enqueue(&Self { repo, subject, attempt, base_tip, budget }).await
    }
}

/// Answers `/sprag mutants`. It is queued only for code that is allowed to run.
#[derive(Serialize, Deserialize)]
pub struct MutateOnRequest {
    pub origin: CommandComment,
    /// The unique id of the command.
    pub request: String,
    pub base: Revision,
    pub head: CommitId,
}

impl Job for MutateOnRequest {
    const KIND: &'static str = "mutate-on-request";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;

    fn identity(&self) -> Identity {
        Identity::within(&self.origin.repo, &self.request)
    }

    fn time_limit(limits: &Limits) -> (NonZeroU32, &'static str) {
        time_limit(limits)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &self.mutate(run).await?).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &answers::failed(cause)).await
    }
}

impl MutateOnRequest {
    async fn mutate(&self, run: &Run) -> Result<Document, JobError> {
        let repo = &self.origin.repo;
        let subject = ReviewSubject::Pull(self.origin.thread);
        let copy = LocalCopy::open(run, repo).await?;
        let name = self.base.to_string();
        let Some(base) = copy.resolve(&self.base).await? else { return Ok(answers::unknown_revision(&name)) };
        copy.fetch(vec![format!("refs/pull/{}/head", self.origin.thread)]).await?;
        copy.ensure(&[self.head]).await?;
        let revisions = Revisions::change(&name, base, self.head);
        let task = MutateTask { revisions, budget: None, name: self.request.clone() };
        let Some(report) = copy.execute(task, subject.change()).await? else {
            return Ok(report::mutants::needs_sandbox());
        };
        run.update(repo, subject, |review| add_survivors(review, &report)).await?;
        Ok(report::mutants::document(&report))
    }
}

/// Yields to a waiting guard. The job is then queued again, and finds its saved results under its `name`.
#[derive(Serialize, Deserialize)]
pub struct MutateTask {
    revisions: Revisions,
    budget: Option<Duration>,
    name: String,
}

impl Task for MutateTask {
    const KIND: &'static str = "mutate";
    /// `None` if the settings let Sprag run no code.
    type Output = Option<MutantReport>;

    fn run(self, analysis: &Analysis) -> Result<Self::Output, WorkflowError> {
        let comparison = analysis.compare(&self.revisions)?;
        if comparison.settings.guard.source == Source::Ci {
            return Ok(None);
        }
        let preemption = analysis.yield_to_guards().resuming(format!("mutants {}", self.name));
        workflow::mutants::run(&comparison, analysis.executor(), self.budget, preemption).map(Some)
    }
}

fn add_survivors(review: &mut Review, report: &MutantReport) {
    let round = review.open_round().filter(|round| round.target.head == report.head);
    let Some(guard) = round.and_then(|round| round.attempts.get(&Check::Guard)) else { return };
    let attempt = guard.id.clone();
    if let Some(amended) = guard.result().and_then(|result| publication::with_survivors(result, report)) {
        review.amend_guard(&attempt, amended);
    }
}
