//! The jobs that try the mutants of a pull request, and add the survivors to the guard's result.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::guard::Guard;
use super::investigate::time_limit;
use super::preemption::yield_to_guards;
use super::{CommandComment, Identity, Job, JobError, Run};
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
use crate::workflow::Comparison;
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
        let comparison = copy.compare("", self.base_tip, head).await?;
        let longest = Duration::from_mins(run.app.settings.limits.max_analysis_minutes.get().into());
        let budget = Some(self.budget.min(longest));
        let report = try_mutants(run, &copy, self.subject, comparison, budget, &self.attempt).await?;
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
        let comparison = copy.compare(&name, base, self.head).await?;
        if comparison.settings.guard.source == Source::Ci {
            return Ok(report::mutants::needs_sandbox());
        }
        let report = try_mutants(run, &copy, subject, comparison, None, &self.request).await?;
        run.update(repo, subject, |review| add_survivors(review, &report)).await?;
        Ok(report::mutants::document(&report))
    }
}

/// Yields to a waiting guard. The job is then queued again, and finds its saved results under its `name`.
async fn try_mutants(
    run: &Run,
    copy: &LocalCopy<'_>,
    subject: ReviewSubject,
    comparison: Comparison,
    budget: Option<Duration>,
    name: &str,
) -> Result<MutantReport, JobError> {
    let executor = copy.executor(subject.change()).await?;
    let preemption = yield_to_guards(run).resuming(format!("mutants {name}"));
    copy.analyze(move |_| workflow::mutants::run(&comparison, &executor, budget, preemption)).await
}

fn add_survivors(review: &mut Review, report: &MutantReport) {
    let round = review.open_round().filter(|round| round.target.head == report.head);
    let Some(guard) = round.and_then(|round| round.attempts.get(&Check::Guard)) else { return };
    let attempt = guard.id.clone();
    if let Some(amended) = guard.result().and_then(|result| publication::with_survivors(result, report)) {
        review.amend_guard(&attempt, amended);
    }
}
