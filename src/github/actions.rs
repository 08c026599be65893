//! Workflow runs and their artifacts.

use std::path::Path;

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;

use super::auth::{Grant, Identity};
use super::transport::Call;
use super::{GitHub, GitHubError, Repo, RepoApi};
use crate::engine::model::CommitId;

/// The most artifacts of one repository that the backfill looks at.
const MAX_LISTED: usize = 20_000;

#[derive(Clone, Debug, Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub path: String,
    pub event: String,
    pub head_sha: CommitId,
    pub head_branch: Option<String>,
    /// When its first attempt was created.
    pub created_at: Timestamp,
    pub run_attempt: Option<u64>,
    status: Option<String>,
    conclusion: Option<String>,
    head_repository: Option<Id>,
    pull_requests: Option<Vec<LinkedPull>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Id {
    id: u64,
}

#[derive(Clone, Debug, Deserialize)]
struct LinkedPull {
    base: Branch,
}

#[derive(Clone, Debug, Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Artifact {
    pub id: u64,
    pub name: String,
    pub size_in_bytes: u64,
    pub expired: bool,
    workflow_run: Option<HeadRepository>,
}

#[derive(Clone, Debug, Deserialize)]
struct HeadRepository {
    id: Option<u64>,
    repository_id: Option<u64>,
    head_repository_id: Option<u64>,
}

#[derive(Deserialize)]
struct Artifacts {
    artifacts: Vec<Artifact>,
}

impl WorkflowRun {
    /// GitHub reports a run that awaits a maintainer's approval as completed, although it has not started.
    pub fn is_finished(&self) -> bool {
        self.is_completed() && self.conclusion.as_deref() != Some("action_required")
    }

    pub fn is_completed(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }

    pub fn was_cancelled(&self) -> bool {
        self.conclusion.as_deref() == Some("cancelled")
    }

    /// The workflow's file, without the ref that a required workflow's path ends in.
    pub fn job(&self) -> &str {
        self.path.split('@').next().unwrap_or_default()
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("success" | "skipped" | "neutral"))
    }

    /// Also true if the fork has been deleted.
    pub fn is_from_fork(&self, repo: &Repo) -> bool {
        self.head_repository.as_ref().is_none_or(|origin| origin.id != repo.id)
    }

    pub fn is_on_pull(&self) -> bool {
        matches!(self.event.as_str(), "pull_request" | "pull_request_target")
    }

    /// Whether the run's trigger shows that it tested its own commit. A run triggered by a comment or by another run is
    /// labelled with the default branch's commit, whatever it actually tested.
    pub fn tests_its_commit(&self) -> bool {
        self.is_on_pull()
            || matches!(&*self.event, "push" | "merge_group" | "schedule" | "workflow_dispatch" | "release")
    }

    /// The base branch of an open pull request with this run's commit, unless the commit is from a fork.
    pub fn base_branch(&self) -> Option<&str> {
        Some(&self.pull_requests.as_ref()?.first()?.base.name)
    }
}

impl Artifact {
    /// The id of its workflow run, unless that run is from a fork.
    pub fn own_run(&self) -> Option<u64> {
        self.workflow_run.as_ref().filter(|run| run.head_repository_id == run.repository_id)?.id
    }
}

/// Uses a separate token, so that an installation which has not granted `actions: read` still gets its checks.
fn call(Repo { id, installation, owner, name, .. }: &Repo, path: String) -> Call {
    let identity = Identity::Installation(*installation, Grant::Actions(*id));
    Call::new(identity, Method::GET, format!("/repos/{owner}/{name}{path}"))
}

impl RepoApi<'_> {
    fn actions(&self, path: impl std::fmt::Display) -> Call {
        call(self.repo, format!("/actions/{path}"))
    }

    pub async fn workflow_run(&self, id: u64) -> Result<WorkflowRun, GitHubError> {
        self.github.json(self.actions(format!("runs/{id}"))).await
    }

    pub async fn workflow_runs_on(&self, commit: CommitId) -> Result<Vec<WorkflowRun>, GitHubError> {
        #[derive(Deserialize)]
        struct Page {
            workflow_runs: Vec<WorkflowRun>,
        }
        let mut all = Vec::new();
        let take = |page: Page| {
            all.extend(page.workflow_runs);
            true
        };
        self.github.pages(self.actions("runs").query("head_sha", commit), take).await?;
        Ok(all)
    }

    /// The artifacts of one run, or of all runs, newest first.
    pub async fn artifacts(&self, run: Option<u64>) -> Result<Vec<Artifact>, GitHubError> {
        let mut all = Vec::new();
        let take = |page: Artifacts| {
            all.extend(page.artifacts);
            all.len() < MAX_LISTED
        };
        let path = run.map_or_else(|| "artifacts".to_owned(), |run| format!("runs/{run}/artifacts"));
        self.github.pages(self.actions(path), take).await?;
        all.sort_by_key(|artifact| std::cmp::Reverse(artifact.id));
        Ok(all)
    }

    /// GitHub redirects to its storage, which is another origin and so is not sent the token.
    pub async fn download_artifact(&self, id: u64, to: &Path, most_bytes: u64) -> Result<(), GitHubError> {
        self.github.send(self.actions(format!("artifacts/{id}/zip")).saved_to(to, most_bytes)).await
    }
}

impl GitHub {
    /// Reads the details of a repository that installation events leave out.
    pub async fn describe(&self, repo: Repo) -> Result<Repo, GitHubError> {
        #[derive(Deserialize)]
        struct Described {
            default_branch: String,
            private: bool,
        }
        let Described { default_branch, private } = self.json(call(&repo, String::new())).await?;
        Ok(Repo { default_branch, is_private: private, ..repo })
    }
}
