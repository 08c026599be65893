use serde::{Deserialize, Serialize};

use super::{Identity, Job, JobError, Run};
use crate::app::local::LocalCopy;
use crate::github::Repo;
use crate::store::{Lane, Urgency};
use crate::workflow;

/// Builds the coverage map of the default branch's tip. It follows a baseline that ran, and waits for every guard.
#[derive(Serialize, Deserialize)]
pub struct Map {
    pub repo: Repo,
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
        let (copy, branch) = (LocalCopy::open(run, &self.repo).await?, self.repo.default_branch.clone());
        let Some(tip) = copy.default_tip().await? else { return Ok(()) };
        let (executor, source) = (copy.executor(String::new())?, copy.settings_source());
        let gaps = copy.analyse(move |context| {
            if workflow::map::is_stored(&context, tip)? {
                return Ok(Vec::new());
            }
            Ok(workflow::map::build(&context, tip, Some(&branch), &source, &executor)?.gaps)
        });
        for gap in gaps.await? {
            tracing::info!(kind = gap.kind, "the coverage map has a gap");
        }
        Ok(())
    }
}
