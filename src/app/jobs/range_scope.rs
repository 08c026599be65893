use serde::{Deserialize, Serialize};

use super::{CommandComment, Identity, Job, JobError, Run};
use crate::app::analysis::{Analysis, Revisions, Task};
use crate::app::local::{LocalCopy, Revision};
use crate::report::document::Document;
use crate::report::publication::answers;
use crate::store::Lane;
use crate::workflow::WorkflowError;
use crate::{report, workflow};

/// Answers `/sprag scope`.
#[derive(Serialize, Deserialize)]
pub struct RangeScope {
    pub origin: CommandComment,
    pub request: String,
    pub base: Revision,
    pub head: Revision,
}

impl Job for RangeScope {
    const KIND: &'static str = "scope";
    const LANE: Lane = Lane::Analysis;

    fn identity(&self) -> Identity {
        Identity::within(&self.origin.repo, &self.request)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        let copy = LocalCopy::open(run, &self.origin.repo).await?;
        let answer = match (copy.resolve(&self.base).await?, copy.resolve(&self.head).await?) {
            (Some(base), Some(head)) => {
                copy.analyze(ScopeTask(Revisions::range(&self.base.to_string(), base, head))).await?
            }
            (None, _) => answers::unknown_revision(&self.base.to_string()),
            (_, None) => answers::unknown_revision(&self.head.to_string()),
        };
        self.origin.answer(run, &self.request, &answer).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &answers::failed(cause)).await
    }
}

#[derive(Serialize, Deserialize)]
pub struct ScopeTask(Revisions);

impl Task for ScopeTask {
    const KIND: &'static str = "scope";
    type Output = Document;

    fn run(self, analysis: &Analysis) -> Result<Document, WorkflowError> {
        Ok(report::scope::document(&workflow::scope::run(&analysis.compare(&self.0)?, &Default::default())?))
    }
}
