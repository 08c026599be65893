use serde::{Deserialize, Serialize};

use super::{CommandComment, Identity, Job, JobError, Run};
use crate::app::local::LocalCopy;
use crate::report::publication::answers;
use crate::store::Lane;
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
            Some(tip) => {
                let source = copy.settings_source();
                let risk = copy.analyze(move |context| workflow::analyst::risk(&context, tip, &source)).await?;
                report::analyst::risk(&risk)
            }
            None => answers::unknown_revision(branch),
        };
        self.origin.answer(run, &self.request, &answer).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, &self.request, &answers::failed(cause)).await
    }
}
