//! Pull requests and releases. These types hold only what Sprag reads, so that GitHub may add and change the rest.

use http::Method;
use serde::Deserialize;

use super::repo::User;
use super::{GitHubError, RepoApi};
use crate::engine::model::CommitId;

#[derive(Clone, Debug)]
pub struct Pull {
    pub is_open: bool,
    pub is_draft: bool,
    /// Also when the fork has been deleted.
    pub is_from_fork: bool,
    pub author: String,
    pub labels: Vec<String>,
    /// The title and the description.
    pub text: String,
    pub head: CommitId,
    pub base_branch: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Release {
    #[serde(rename = "tag_name")]
    pub tag: String,
    #[serde(rename = "prerelease")]
    pub is_prerelease: bool,
    /// Absent for a draft.
    published_at: Option<jiff::Timestamp>,
}

#[derive(Deserialize)]
struct PullJson {
    state: String,
    #[serde(default)]
    draft: bool,
    user: Option<User>,
    #[serde(default)]
    labels: Vec<Label>,
    title: String,
    body: Option<String>,
    head: End,
    base: End,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct End {
    sha: CommitId,
    #[serde(rename = "ref")]
    branch: String,
    repo: Option<Origin>,
}

#[derive(Deserialize)]
struct Origin {
    id: u64,
}

impl RepoApi<'_> {
    pub async fn pull(&self, number: u64) -> Result<Pull, GitHubError> {
        let pull: PullJson = self.github.json(self.call(Method::GET, format!("pulls/{number}"))).await?;
        Ok(Pull {
            is_open: pull.state == "open",
            is_draft: pull.draft,
            is_from_fork: pull.head.repo.is_none_or(|origin| origin.id != self.repo.id),
            author: pull.user.map_or_else(|| "ghost".into(), |user| user.login),
            labels: pull.labels.into_iter().map(|label| label.name).collect(),
            text: format!("{}\n\n{}", pull.title, pull.body.unwrap_or_default()),
            head: pull.head.sha,
            base_branch: pull.base.branch,
        })
    }

    /// The merged pull request that brought a commit to the default branch.
    pub async fn pull_that_brought(&self, commit: CommitId) -> Result<Option<u64>, GitHubError> {
        #[derive(Deserialize)]
        struct Associated {
            number: u64,
            merged_at: Option<String>,
        }
        let pulls: Vec<Associated> =
            self.github.json(self.call(Method::GET, format!("commits/{commit}/pulls"))).await?;
        Ok(pulls.into_iter().find(|pull| pull.merged_at.is_some()).map(|pull| pull.number))
    }

    /// The latest hundred releases that are no drafts, newest first.
    pub async fn releases(&self) -> Result<Vec<Release>, GitHubError> {
        let call = self.call(Method::GET, "releases").query("per_page", 100);
        let mut releases: Vec<Release> = self.github.json(call).await?;
        releases.retain(|release| release.published_at.is_some());
        releases.sort_by_key(|release| std::cmp::Reverse(release.published_at));
        Ok(releases)
    }
}
