use serde::{Deserialize, Serialize};

use super::{CiVerdict, artifacts};
use crate::app::analysis::{Analysis, Task};
use crate::app::jobs::register;
use crate::app::jobs::{A_DAY_OF_TRIES, Identity, Job, JobError, Run};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::app::review::Review;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::store::Lane;
use crate::workflow::WorkflowError;
use crate::workflow::analyst::close_from_ci;
use crate::workflow::history::CiRun;

/// Imports a workflow run that has ended, and wakes the guards that wait for its commit.
#[derive(Serialize, Deserialize)]
pub struct RunFinished {
    pub repo: Repo,
    pub id: u64,
    pub head: CommitId,
    /// The attempt that has ended. A later one may be under way.
    pub attempt: Option<u64>,
}

impl Job for RunFinished {
    const KIND: &'static str = "run-finished";
    const LANE: Lane = Lane::Analysis;
    const TRIES: u32 = A_DAY_OF_TRIES;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, self.id)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let workflow = run.app.github.on(&self.repo).workflow_run(self.id).await?;
        artifacts::import(run, &self.repo, &workflow).await?;
        self.wake(run).await?;
        if !workflow.is_completed() && workflow.run_attempt <= self.attempt.or(workflow.run_attempt) {
            return Err(JobError::Lagging("GitHub still shows the workflow run as unfinished".into()));
        }
        if workflow.head_branch.as_deref() == Some(&*self.repo.default_branch) {
            self.close_entries(run).await?;
        }
        Ok(())
    }

    /// A guard that needs these results repeats the import and reports the error.
    async fn give_up(&self, run: &Run, _cause: &str) -> Result<(), JobError> {
        self.wake(run).await
    }
}

impl RunFinished {
    async fn close_entries(&self, run: &Run) -> Result<(), JobError> {
        let copy = LocalCopy::open(run, &self.repo).await?;
        let Some(tip) = copy.default_tip().await?.filter(|&tip| tip == self.head) else { return Ok(()) };
        if copy.analyze(CloseEntriesTask(tip)).await? {
            register::propose(run, &self.repo, &copy).await?;
        }
        Ok(())
    }

    async fn wake(&self, run: &Run) -> Result<(), JobError> {
        let has_results = !run.app.store.history_sources(&key_of(&self.repo), &CiRun::key(self.id)).await?.is_empty();
        for subject in run.subjects_on(&self.repo, self.head).await? {
            if run.review(&self.repo, subject).await?.ci_guard().is_some() {
                run.enqueue(&CiVerdict { repo: self.repo.clone(), subject }).await?;
            } else if has_results {
                run.update(&self.repo, subject, Review::revisit_scope).await?;
            }
        }
        Ok(())
    }
}

/// Closes the register's entries whose tests passed in CI on the default branch's tip.
#[derive(Serialize, Deserialize)]
pub struct CloseEntriesTask(CommitId);

impl Task for CloseEntriesTask {
    const KIND: &'static str = "close-entries";
    /// Whether it closed any.
    type Output = bool;

    fn run(self, analysis: &Analysis) -> Result<bool, WorkflowError> {
        close_from_ci(&analysis.context, self.0, &analysis.settings)
    }
}
