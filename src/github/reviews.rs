//! Comments on the lines of a pull request.

use std::collections::HashSet;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::repo::User;
use super::{GitHubError, RepoApi};
use crate::engine::model::CommitId;

/// An inline comment that Sprag wrote.
#[derive(Clone, Debug)]
pub struct ReviewComment {
    pub id: u64,
    pub body: String,
    /// The head commit that it was first written on.
    pub commit: CommitId,
    pub has_replies: bool,
    /// Its file, and its first and last line on the current head. `None` once those lines have changed.
    pub place: Option<(String, u32, u32)>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "side", rename = "RIGHT")]
pub struct NewReviewComment<'a> {
    pub path: &'a str,
    /// A line of the head's file. The diff must show it.
    pub line: u32,
    #[serde(flatten)]
    pub start: Option<FirstLine>,
    pub body: String,
}

/// The first line of a multi-line comment. All of its lines must be in one hunk of the diff.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "start_side", rename = "RIGHT")]
pub struct FirstLine {
    pub start_line: u32,
}

#[derive(Deserialize)]
struct ReviewCommentJson {
    id: u64,
    body: String,
    user: Option<User>,
    original_commit_id: CommitId,
    in_reply_to_id: Option<u64>,
    path: String,
    start_line: Option<u32>,
    line: Option<u32>,
}

impl RepoApi<'_> {
    pub async fn own_review_comments(&self, pull: u64) -> Result<Vec<ReviewComment>, GitHubError> {
        let call = self.call(Method::GET, format!("pulls/{pull}/comments"));
        let all: Vec<ReviewCommentJson> = self.github.list(call).await?;
        let answered: HashSet<u64> = all.iter().filter_map(|comment| comment.in_reply_to_id).collect();
        let mut own = Vec::new();
        for comment in all {
            if let Some(body) = self.github.unsigned(&comment.body)
                && self.github.is_author(comment.user.as_ref()).await?
            {
                own.push(ReviewCommentJson { body: body.to_owned(), ..comment });
            }
        }
        let comment = |json: ReviewCommentJson| ReviewComment {
            id: json.id,
            body: json.body,
            commit: json.original_commit_id,
            has_replies: answered.contains(&json.id),
            place: json.line.map(|line| (json.path, json.start_line.unwrap_or(line), line)),
        };
        Ok(own.into_iter().map(comment).collect())
    }

    /// Posts the comments as one review, which neither approves nor asks for changes.
    pub async fn comment_on_lines(
        &self,
        pull: u64,
        head: CommitId,
        body: &str,
        comments: &[NewReviewComment<'_>],
    ) -> Result<(), GitHubError> {
        let comments: Vec<_> = comments.iter().map(|comment| self.signed(comment)).collect();
        let review = json!({"commit_id": head, "event": "COMMENT", "body": body, "comments": comments});
        self.github.send(self.call(Method::POST, format!("pulls/{pull}/reviews")).body(review)).await
    }

    pub async fn comment_on_line(
        &self,
        pull: u64,
        head: CommitId,
        comment: &NewReviewComment<'_>,
    ) -> Result<(), GitHubError> {
        let mut body = self.signed(comment);
        body["commit_id"] = json!(head);
        self.github.send(self.call(Method::POST, format!("pulls/{pull}/comments")).body(body)).await
    }

    fn signed(&self, comment: &NewReviewComment) -> serde_json::Value {
        let mut fields = json!(comment);
        fields["body"] = self.github.signed(&comment.body).into();
        fields
    }

    pub async fn update_review_comment(&self, id: u64, body: &str) -> Result<(), GitHubError> {
        self.github
            .send(
                self.call(Method::PATCH, format!("pulls/comments/{id}"))
                    .body(json!({"body": self.github.signed(body)})),
            )
            .await
    }

    pub async fn delete_review_comment(&self, id: u64) -> Result<(), GitHubError> {
        match self.github.send(self.call(Method::DELETE, format!("pulls/comments/{id}"))).await {
            Err(error) if error.has_status(404) => Ok(()),
            result => result,
        }
    }
}
