use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Task};
use crate::app::local::LocalCopy;
use crate::engine::model::{CommitId, Gap};
use crate::engine::runs::Preemption;
use crate::github::Repo;
use crate::store::{Lane, Urgency};
use crate::workflow::{self, WorkflowError};

/// A preempted map starts over, so without this limit a busy server would never finish one.
const MAX_RESTARTS: u32 = 3;

/// Builds the coverage map of the default branch's tip. It runs after a baseline, when no guard is waiting.
#[derive(Serialize, Deserialize)]
pub struct Map {
    pub repo: Repo,
    /// How many times it has yielded to a guard.
    #[serde(default)]
    pub restarts: u32,
}

impl Job for Map {
    const KIND: &'static str = "map";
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
        let branch = self.repo.default_branch.clone();
        let Some(tip) = copy.default_tip().await? else { return Ok(()) };
        let restarts = self.restarts;
        let task = MapTask { tip, branch, may_yield: restarts < MAX_RESTARTS };
        let Some(gaps) = copy.execute(task, String::new()).await? else {
            tracing::info!("the coverage map was stopped for a waiting guard");
            return run.enqueue(&Self { repo: self.repo.clone(), restarts: restarts + 1 }).await;
        };
        for gap in gaps {
            tracing::info!(kind = gap.kind.name(), "the coverage map has a gap");
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct MapTask {
    tip: CommitId,
    branch: String,
    may_yield: bool,
}

impl Task for MapTask {
    const KIND: &'static str = "map";
    /// `None` if it yielded to a guard.
    type Output = Option<Vec<Gap>>;

    fn run(self, analysis: &Analysis) -> Result<Self::Output, WorkflowError> {
        let Analysis { context, settings, .. } = analysis;
        if workflow::map::is_stored(context, self.tip)? {
            return Ok(Some(Vec::new()));
        }
        let preemption = if self.may_yield { analysis.yield_to_guards() } else { Preemption::default() };
        let built =
            workflow::map::build(context, self.tip, Some(&self.branch), settings, analysis.executor(), &preemption);
        (!preemption.has_yielded()).then(|| Ok(built?.gaps)).transpose()
    }
}
