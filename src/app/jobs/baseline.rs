use serde::{Deserialize, Serialize};

use super::base::still_at_former_tip;
use super::map::Map;
use super::watch::Watch;
use super::{Identity, Job, JobError, Run, readiness};
use crate::app::analysis::{Analysis, Task};
use crate::app::local::LocalCopy;
use crate::config::repository::Stage;
use crate::engine::model::CommitId;
use crate::github::Repo;
use crate::store::{Lane, Urgency};
use crate::workflow::{self, WorkflowError};

/// Runs the tools on the default branch's tip and caches the results, so the next pull request runs only its head.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub repo: Repo,
    /// The tip before the push, according to the webhook.
    pub former_tip: Option<CommitId>,
}

impl Job for Baseline {
    const KIND: &'static str = "baseline";
    const LANE: Lane = Lane::Execution;
    const URGENCY: Urgency = Urgency::Background;

    fn identity(&self) -> Identity {
        Identity::within(&self.repo, "default")
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        if run.app.sandbox_for(&self.repo).is_err() {
            return Ok(());
        }
        let copy = LocalCopy::open(run, &self.repo).await?;
        let Some(tip) = copy.default_tip().await? else {
            return Ok(());
        };
        if self.former_tip == Some(tip) {
            return Err(still_at_former_tip(&self.repo.default_branch));
        }
        let has_run =
            copy.execute(BaselineTask { tip, branch: self.repo.default_branch.clone() }, String::new()).await?;
        run.enqueue(&Watch { repo: self.repo.clone() }).await?;
        if !has_run {
            return Ok(());
        }
        readiness::note_success(run, &self.repo).await?;
        run.enqueue(&Map { repo: self.repo.clone(), restarts: 0 }).await
    }
}

#[derive(Serialize, Deserialize)]
pub struct BaselineTask {
    tip: CommitId,
    branch: String,
}

impl Task for BaselineTask {
    const KIND: &'static str = "baseline";
    /// Whether a suite gave usable results.
    type Output = bool;

    fn run(self, analysis: &Analysis) -> Result<bool, WorkflowError> {
        let Analysis { context, settings: source, .. } = analysis;
        let (settings, _) = source.load(&context.repository.snapshot(self.tip)?)?;
        Ok(settings.runs(Stage::Guard)
            && workflow::guard::baseline(context, self.tip, &self.branch, source, analysis.executor())?.has_run())
    }
}
