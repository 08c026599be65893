use serde::{Deserialize, Serialize};

use super::execute;
use crate::app::jobs::{CommandComment, Identity, Job};
use crate::app::run::{JobError, Run};
use crate::report::document::Document;
use crate::report::publication::answers;
use crate::store::Lane;

/// Carries out the slash commands of one comment.
#[derive(Serialize, Deserialize)]
pub struct RunCommand {
    pub origin: CommandComment,
    /// Each without its `/sprag`.
    pub lines: Vec<String>,
}

impl Job for RunCommand {
    const KIND: &'static str = "command";
    const LANE: Lane = Lane::Events;

    fn identity(&self) -> Identity {
        Identity::within(&self.origin.repo, self.origin.comment)
    }

    async fn run(&self, run: &Run) -> Result<(), JobError> {
        if let Err(error) = run.app.github.on(&self.origin.repo).acknowledge(self.origin.comment).await {
            tracing::warn!(%error, "could not add a reaction to the command");
        }
        let mut answer = Document::new();
        for (at, line) in self.lines.iter().enumerate() {
            match execute(run, &self.origin, at, line).await {
                // Only the operator can fix this, so reply now instead of retrying.
                Err(error @ JobError::UnreadableReview(_)) => answer.append(answers::failed(&error.to_string())),
                executed => answer.append(executed?),
            };
        }
        self.origin.answer(run, "reply", &answer).await
    }

    async fn give_up(&self, run: &Run, cause: &str) -> Result<(), JobError> {
        self.origin.answer(run, "reply", &answers::failed(cause)).await
    }
}
