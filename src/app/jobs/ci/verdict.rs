use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{WatchCi, artifacts};
use crate::app::analysis::{Analysis, Revisions, Task};
use crate::app::jobs::{Identity, Job, JobError, Run};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::app::review::{Base, CiGuard, Review, ReviewSubject, Round};
use crate::engine::guard::Waiver;
use crate::engine::guard::ci::{Ending, Workflow};
use crate::engine::model::CommitId;
use crate::github::{Repo, WorkflowRun};
use crate::report::publication::{self, Check, CheckResult, Conclusion};
use crate::store::{JobChange, Lane};
use crate::workflow::history::CiRun;
use crate::workflow::{self, WorkflowError};

/// Gives the guard's verdict once the head's workflows have finished, and restarts the guard when more results arrive.
#[derive(Serialize, Deserialize)]
pub struct CiVerdict {
    pub repo: Repo,
    pub subject: ReviewSubject,
}

impl Job for CiVerdict {
    const KIND: &'static str = "ci-verdict";
    const LANE: Lane = Lane::Analysis;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.subject)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let review = run.review(&self.repo, self.subject).await?;
        let (Some(guard), Some(round)) = (review.ci_guard(), &review.round) else { return Ok(()) };
        let workflows = self.workflows(run, round.target.head).await?;
        if let Some(result) = round.attempts.get(&Check::Guard).and_then(|attempt| attempt.result()) {
            return self.reconsider(run, guard, result, round.target.head, &workflows).await;
        }
        let patience = SignedDuration::from_mins(run.app.settings.limits.max_ci_minutes.into());
        let is_overdue = Timestamp::now().duration_since(guard.since) >= patience;
        if !is_overdue && (workflows.is_empty() || !workflows.iter().all(WorkflowRun::is_finished)) {
            return Ok(());
        }
        let result = self.judge(run, guard, round, &workflows).await?;
        let judged = workflows.iter().filter(|workflow| workflow.is_finished()).map(mark).collect();
        self.conclude(run, CiGuard { judged, ..guard.clone() }, result).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        match run.review(&self.repo, self.subject).await?.ci_guard() {
            Some(guard) => self.conclude(run, guard.clone(), publication::failed(cause)).await,
            None => Ok(()),
        }
    }
}

impl CiVerdict {
    /// The latest run of each workflow for each kind of event.
    async fn workflows(&self, run: &Run, head: CommitId) -> Result<Vec<WorkflowRun>, JobError> {
        let mut workflows = run.app.github.on(&self.repo).workflow_runs_on(head).await?;
        workflows.retain(WorkflowRun::tests_its_commit);
        workflows
            .sort_by_key(|workflow| (workflow.path.clone(), workflow.event.clone(), std::cmp::Reverse(workflow.id)));
        workflows.dedup_by(|a, b| (&a.path, &a.event) == (&b.path, &b.event));
        // A workflow's `concurrency` setting can cancel its run for the push in favour of its run for the pull request,
        // or the reverse. So ignore a cancelled run if the same workflow has one that was not cancelled.
        let others: Vec<String> = workflows.iter().filter(|it| !it.was_cancelled()).map(|it| it.path.clone()).collect();
        workflows.retain(|workflow| !workflow.was_cancelled() || !others.contains(&workflow.path));
        Ok(workflows)
    }

    async fn judge(
        &self,
        run: &Run,
        guard: &CiGuard,
        round: &Round,
        workflows: &[WorkflowRun],
    ) -> Result<CheckResult, JobError> {
        let copy = LocalCopy::open(run, &self.repo).await?;
        let head = round.target.head;
        copy.ensure(&[head, guard.base_tip]).await?;
        let revisions = Revisions::change(round.target.base.as_ref().map_or("", Base::name), guard.base_tip, head);
        // Import the artifacts here too, since a webhook may be lost or late, and the base may predate the App's
        // installation.
        self.import(run, workflows).await?;
        let base = copy.analyze(CiBaseTask(revisions.clone())).await?;
        let mut on_base = self.workflows(run, base).await?;
        on_base.retain(|workflow| !workflow.is_on_pull());
        self.import(run, &on_base).await?;

        let workflows: Vec<_> = workflows.iter().map(describe).collect();
        // A cancelled run is no evidence about the base.
        let base_workflows: Vec<_> =
            on_base.iter().filter(|workflow| !workflow.was_cancelled()).map(describe).collect();
        copy.analyze(CiVerdictTask { revisions, workflows, base_workflows, waivers: round.guard_waivers() }).await
    }

    async fn import(&self, run: &Run, workflows: &[WorkflowRun]) -> Result<(), JobError> {
        for workflow in workflows.iter().filter(|workflow| workflow.is_finished()) {
            artifacts::import(run, &self.repo, workflow).await?;
        }
        Ok(())
    }

    async fn conclude(&self, run: &Run, guard: CiGuard, result: CheckResult) -> Result<(), JobError> {
        run.update(&self.repo, self.subject, |review| review.conclude_from_ci(&guard, result.clone())).await?;
        let watch = WatchCi { repo: self.repo.clone(), subject: self.subject, attempt: guard.attempt };
        Ok(run.app.store.change_job(JobChange::Cancel(watch.queued().name)).await?)
    }

    /// Restarts the guard if relevant results arrived after its verdict, because a job was rerun or a workflow finished
    /// late.
    async fn reconsider(
        &self,
        run: &Run,
        guard: &CiGuard,
        result: &CheckResult,
        head: CommitId,
        workflows: &[WorkflowRun],
    ) -> Result<(), JobError> {
        let job_runs = run.app.store.history_job_runs_at(&key_of(&self.repo), head).await?;
        let matters = |workflow: &WorkflowRun| {
            let has_results = job_runs.iter().any(|job_run| job_run.run.key == CiRun::key(workflow.id));
            has_results || !workflow.has_succeeded() || result.conclusion == Conclusion::ActionRequired
        };
        let mut new =
            workflows.iter().filter(|workflow| workflow.is_finished() && !guard.judged.contains(&mark(workflow)));
        if new.any(matters) {
            run.update(&self.repo, self.subject, |review: &mut Review| review.judge_ci_again(&guard.attempt)).await?;
        }
        Ok(())
    }
}

/// Finds the commit whose results the head's are compared with.
#[derive(Serialize, Deserialize)]
pub struct CiBaseTask(Revisions);

impl Task for CiBaseTask {
    const KIND: &'static str = "ci-base";
    type Output = CommitId;

    fn run(self, analysis: &Analysis) -> Result<CommitId, WorkflowError> {
        Ok(workflow::history::ci_results(&analysis.compare(&self.0)?)?.base_commit)
    }
}

#[derive(Serialize, Deserialize)]
pub struct CiVerdictTask {
    revisions: Revisions,
    workflows: Vec<Workflow>,
    base_workflows: Vec<Workflow>,
    waivers: Vec<Waiver>,
}

impl Task for CiVerdictTask {
    const KIND: &'static str = "ci-verdict";
    type Output = CheckResult;

    fn run(self, analysis: &Analysis) -> Result<CheckResult, WorkflowError> {
        let comparison = analysis.compare(&self.revisions)?;
        let report = workflow::guard::from_ci(&comparison, &self.workflows, &self.base_workflows, &self.waivers)?;
        Ok(publication::guard(&report, &comparison.change))
    }
}

fn describe(workflow: &WorkflowRun) -> Workflow {
    let ending = match workflow.is_finished() {
        false => Ending::Unfinished,
        true if workflow.has_succeeded() => Ending::Succeeded,
        true => Ending::Failed,
    };
    Workflow { job: workflow.job().to_owned(), ending }
}

fn mark(workflow: &WorkflowRun) -> (u64, u64) {
    (workflow.id, workflow.run_attempt.unwrap_or(1))
}
