//! Pull requests and releases. These types hold only what Sprag reads, so that GitHub may add and change the rest.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;

use super::repo::User;
use super::{GitHubError, RepoApi};
use crate::engine::model::CommitId;

#[derive(Clone, Debug)]
pub struct Pull {
    pub is_open: bool,
    pub is_draft: bool,
    pub head_owner: HeadOwner,
    pub author: String,
    pub labels: Vec<String>,
    /// The title and the description.
    pub text: String,
    pub head: CommitId,
    pub base_branch: String,
    pub updated_at: Option<Timestamp>,
}

/// Who can push to a pull request's head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HeadOwner {
    SameRepository,
    /// The login of the person whose fork it is.
    User(String),
    /// An organization's fork, whose members are unknown, or a fork that has been deleted.
    Other,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Release {
    #[serde(rename = "tag_name")]
    pub tag: String,
    #[serde(rename = "prerelease")]
    pub is_prerelease: bool,
    /// Absent for a draft.
    published_at: Option<Timestamp>,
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
    updated_at: Option<Timestamp>,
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
    repo: Option<HeadRepository>,
}

#[derive(Deserialize)]
struct HeadRepository {
    id: u64,
    owner: Option<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    login: String,
    #[serde(rename = "type", default)]
    kind: String,
}

#[derive(Deserialize)]
struct Listed {
    number: u64,
    updated_at: Option<Timestamp>,
}

impl RepoApi<'_> {
    pub async fn pull(&self, number: u64) -> Result<Pull, GitHubError> {
        let pull: PullJson = self.github.json(self.call(Method::GET, format!("pulls/{number}"))).await?;
        let head_owner = match pull.head.repo {
            Some(origin) if origin.id == self.repo.id => HeadOwner::SameRepository,
            Some(HeadRepository { owner: Some(owner), .. }) if owner.kind == "User" => HeadOwner::User(owner.login),
            _ => HeadOwner::Other,
        };
        Ok(Pull {
            is_open: pull.state == "open",
            is_draft: pull.draft,
            head_owner,
            author: pull.user.map_or_else(|| "ghost".into(), |user| user.login),
            labels: pull.labels.into_iter().map(|label| label.name).collect(),
            text: format!("{}\n\n{}", pull.title, pull.body.unwrap_or_default()),
            head: pull.head.sha,
            base_branch: pull.base.branch,
            updated_at: pull.updated_at,
        })
    }

    /// The numbers of the open pull requests into a branch.
    pub async fn open_pulls_into(&self, branch: &str) -> Result<Vec<u64>, GitHubError> {
        let call = self.call(Method::GET, "pulls").query("state", "open").query("base", branch);
        Ok(self.github.list::<Listed>(call).await?.iter().map(|pull| pull.number).collect())
    }

    /// The numbers of the open pull requests that were opened or changed since then.
    pub async fn open_pulls_updated_since(&self, since: Timestamp) -> Result<Vec<u64>, GitHubError> {
        let call = self.call(Method::GET, "pulls").query("state", "open");
        let mut numbers = Vec::new();
        let take = |page: Vec<Listed>| {
            let is_recent = |pull: &Listed| pull.updated_at.is_none_or(|at| at >= since);
            numbers.extend(page.iter().filter(|pull| is_recent(pull)).map(|pull| pull.number));
            page.iter().all(is_recent)
        };
        self.github.pages(call.query("sort", "updated").query("direction", "desc"), take).await?;
        Ok(numbers)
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

    /// The latest hundred releases, without drafts, newest first.
    pub async fn releases(&self) -> Result<Vec<Release>, GitHubError> {
        let call = self.call(Method::GET, "releases").query("per_page", 100);
        let mut releases: Vec<Release> = self.github.json(call).await?;
        releases.retain(|release| release.published_at.is_some());
        releases.sort_by_key(|release| std::cmp::Reverse(release.published_at));
        Ok(releases)
    }
}
