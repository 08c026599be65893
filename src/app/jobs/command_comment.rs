//! The comment that gave a slash command, and how a job replies to it.

use serde::{Deserialize, Serialize};

use super::{JobError, Run};
use crate::github::Repo;
use crate::report::document::Document;
use crate::report::publication::answers;

/// The comment that gave a command.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommandComment {
    pub repo: Repo,
    pub thread: u64,
    pub is_pull: bool,
    pub comment: u64,
    pub user: String,
}

impl CommandComment {
    /// Replies with a comment, unless the answer is empty or a reply with this `label` already exists.
    pub async fn answer(&self, run: &Run, label: &str, answer: &Document) -> Result<(), JobError> {
        if answer.is_empty() {
            return Ok(());
        }
        let api = run.app.github.on(&self.repo);
        let marker = answers::marker(self.comment, label);
        if !api.comments(self.thread).await?.iter().any(|comment| comment.is_own && comment.body.starts_with(&marker)) {
            api.create_comment(self.thread, &answers::markdown(&marker, answer)).await?;
        }
        Ok(())
    }
}
