//! The comment that gave a slash command, and how a job replies to it.

use serde::{Deserialize, Serialize};

use super::{JobError, Run};
use crate::github::{Comment, GitHubError, Repo};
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
        self.write(run, label, answer, false).await
    }

    /// Like [`Self::answer`], but replaces the text of an existing reply.
    pub async fn answer_or_edit(&self, run: &Run, label: &str, answer: &Document) -> Result<(), JobError> {
        self.write(run, label, answer, true).await
    }

    async fn write(&self, run: &Run, label: &str, answer: &Document, edits: bool) -> Result<(), JobError> {
        let api = run.app.github.on(&self.repo);
        let body = answers::markdown(&answers::marker(self.comment, label), answer);
        match self.reply(run, label).await? {
            None => api.create_comment(self.thread, &body).await?,
            Some(reply) if edits && reply.body.trim_end() != body.trim_end() => {
                api.update_comment(reply.id, &body).await?
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Sprag's reply with this label, if there is one.
    pub async fn reply(&self, run: &Run, label: &str) -> Result<Option<Comment>, GitHubError> {
        let marker = answers::marker(self.comment, label);
        let comments = run.app.github.on(&self.repo).comments(self.thread).await?;
        Ok(comments.into_iter().find(|comment| comment.is_own && comment.body.starts_with(&marker)))
    }
}
