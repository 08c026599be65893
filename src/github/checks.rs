//! Check runs.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::retry::Repeat;
use super::{GitHubError, RepoApi};
use crate::engine::model::CommitId;

#[derive(Clone, Debug, Deserialize)]
pub struct CheckRun {
    pub id: u64,
    pub status: String,
    pub external_id: Option<String>,
    pub conclusion: Option<String>,
    pub completed_at: Option<jiff::Timestamp>,
    pub html_url: Option<String>,
    details_url: Option<String>,
    output: Standing,
}

#[derive(Clone, Debug, Deserialize)]
struct Standing {
    #[serde(default)]
    annotations_count: usize,
    summary: Option<String>,
}

impl CheckRun {
    pub fn is_completed(&self) -> bool {
        self.status == "completed"
    }

    /// Whether its "Details" link leads to its own page, as far as GitHub's response shows.
    pub fn links_to_itself(&self) -> bool {
        self.html_url.is_none() || self.details_url == self.html_url
    }

    pub fn says(&self, summary: &str) -> bool {
        self.output.summary.as_ref().is_some_and(|own| own.trim_end() == summary.trim_end())
    }

    pub fn annotation_count(&self) -> usize {
        self.output.annotations_count
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckUpdate<'a> {
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conclusion: Option<&'static str>,
    pub output: Output<'a>,
    #[serde(rename = "actions", skip_serializing_if = "Option::is_none")]
    pub button: Option<[Button; 1]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Output<'a> {
    pub title: &'a str,
    pub summary: &'a str,
    /// These are appended to the run's existing annotations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<Annotation<'a>>,
}

impl Output<'_> {
    pub const MAX_ANNOTATIONS: usize = 50;
}

#[derive(Clone, Debug, Serialize)]
pub struct Annotation<'a> {
    pub path: &'a str,
    pub start_line: u32,
    pub end_line: u32,
    pub annotation_level: &'static str,
    pub title: &'a str,
    pub message: &'a str,
}

/// GitHub takes 20 characters for the label and the identifier, and 40 for the description.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Button {
    pub label: &'static str,
    pub description: &'static str,
    pub identifier: &'static str,
}

impl RepoApi<'_> {
    /// All of this App's check runs on a commit, including earlier ones with the same name.
    pub async fn check_runs(&self, head: CommitId) -> Result<Vec<CheckRun>, GitHubError> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<CheckRun>,
        }
        let call = self.call(Method::GET, format!("commits/{head}/check-runs"));
        let mut runs = Vec::new();
        let take = |page: Page| {
            runs.extend(page.check_runs);
            true
        };
        self.github
            .pages(call.query("app_id", self.github.auth.app_id().unwrap_or_default()).query("filter", "all"), take)
            .await?;
        Ok(runs)
    }

    pub async fn create_check_run(
        &self,
        name: &str,
        head: CommitId,
        external_id: &str,
        update: &CheckUpdate<'_>,
    ) -> Result<CheckRun, GitHubError> {
        let mut body = json!(update);
        (body["name"], body["head_sha"], body["external_id"]) = (json!(name), json!(head), json!(external_id));
        // Without it, "Details" leads to the App's home page. The run's own page is known only once it exists.
        body["details_url"] = json!(format!("{}{}/commit/{head}/checks", self.github.web(), self.repo.full_name()));
        self.github.json(self.call(Method::POST, "check-runs").body(body)).await
    }

    pub async fn update_check_run(&self, run: &CheckRun, update: &CheckUpdate<'_>) -> Result<CheckRun, GitHubError> {
        let repeat = if update.output.annotations.is_empty() { Repeat::Safe } else { Repeat::Never };
        let mut body = json!(update);
        if let Some(page) = &run.html_url {
            body["details_url"] = json!(page);
        }
        self.github.json(self.call(Method::PATCH, format!("check-runs/{}", run.id)).body(body).repeat(repeat)).await
    }
}
