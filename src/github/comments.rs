//! Comments on a pull request's or an issue's conversation.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::repo::User;
use super::retry::Repeat;
use super::{GitHubError, RepoApi};

#[derive(Clone, Debug)]
pub struct Comment {
    /// Later comments have higher ids.
    pub id: u64,
    pub body: String,
    /// Whether Sprag wrote it. A marker in the body is no proof, since anyone can paste one.
    pub is_own: bool,
}

#[derive(Deserialize)]
struct CommentJson {
    id: u64,
    body: Option<String>,
    user: Option<User>,
    performed_via_github_app: Option<App>,
}

#[derive(Deserialize)]
struct App {
    id: u64,
}

impl RepoApi<'_> {
    pub async fn comments(&self, thread: u64) -> Result<Vec<Comment>, GitHubError> {
        let listed: Vec<CommentJson> =
            self.github.list(self.call(Method::GET, format!("issues/{thread}/comments"))).await?;
        let mut comments = Vec::new();
        for json in listed {
            let is_own = match self.github.auth.app_id() {
                Some(own) => json.performed_via_github_app.is_some_and(|app| app.id == own),
                None => self.github.is_author(json.user.as_ref()).await?,
            };
            let body = json.body.unwrap_or_default();
            let unsigned = self.github.unsigned(&body).filter(|_| is_own);
            comments.push(Comment { id: json.id, body: unsigned.unwrap_or(&body).into(), is_own: unsigned.is_some() });
        }
        Ok(comments)
    }

    pub async fn create_comment(&self, thread: u64, body: &str) -> Result<(), GitHubError> {
        self.github
            .send(
                self.call(Method::POST, format!("issues/{thread}/comments"))
                    .body(json!({"body": self.github.signed(body)})),
            )
            .await
    }

    pub async fn update_comment(&self, id: u64, body: &str) -> Result<(), GitHubError> {
        self.github
            .send(
                self.call(Method::PATCH, format!("issues/comments/{id}"))
                    .body(json!({"body": self.github.signed(body)})),
            )
            .await
    }

    /// Reacts to a comment to show that it has been seen. Repeating this changes nothing.
    pub async fn acknowledge(&self, comment: u64) -> Result<(), GitHubError> {
        let call = self.call(Method::POST, format!("issues/comments/{comment}/reactions"));
        self.github.send(call.body(json!({"content": "eyes"})).repeat(Repeat::Safe)).await
    }
}
