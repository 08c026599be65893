use serde::{Deserialize, Serialize};

use super::{CommandComment, Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Task};
use crate::app::local::LocalCopy;
use crate::engine::model::CommitId;
use crate::report::document::Document;
use crate::report::publication::answers;
use crate::store::Lane;
use crate::workflow::WorkflowError;
use crate::{report, workflow};

/// Answers `/sprag risk`.
#[derive(Serialize, Deserialize)]
pub struct Risk {
    pub origin: CommandComment,
    pub request: String,
}

impl Job for Risk {
    const KIND: &'static str = "risk";
    const LANE: Lane = Lane::Analysis;

    fn identity(&self) -> Identity {
        Identity::within(&self.origin.repo, &self.request)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let copy = LocalCopy::open(run, &self.origin.repo).await?;
        let branch = &self.origin.repo.default_branch;
        let answer = match copy.default_tip().await? {
            Some(tip) => copy.analyze(RiskTask(tip)).await?,
            None => answers::unknown_revision(branch),
        };
        self.origin.answer(run, &self.request, &answer).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &answers::failed(cause)).await
    }
}

#[derive(Serialize, Deserialize)]
pub struct RiskTask(CommitId);

impl Task for RiskTask {
    const KIND: &'static str = "risk";
    type Output = Document;

    fn run(self, analysis: &Analysis) -> Result<Document, WorkflowError> {
        Ok(report::analyst::risk(&workflow::analyst::risk(&analysis.context, self.0, &analysis.settings)?))
    }
}
