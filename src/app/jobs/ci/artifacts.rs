//! Imports a workflow run's test reports into the history.

use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::app::analysis::{Analysis, Task};
use crate::app::jobs::{JobError, Run};
use crate::app::key_of;
use crate::app::local::{Access, LocalCopy};
use crate::engine::model::CommitId;
use crate::github::{Artifact, GitHubError, Repo, WorkflowRun};
use crate::workflow::WorkflowError;
use crate::workflow::history::{CiArtifact, CiRun, Limits};

/// An artifact whose name does not suggest tests is downloaded only up to this size.
const LARGEST_UNNAMED: u64 = 10 << 20;
/// How often to retry a download that returns 404. A listed artifact that cannot be downloaded is either very new or
/// has just been deleted.
const RETRIES_AFTER_404: u32 = 5;

pub(super) fn may_hold_reports(artifact: &Artifact) -> bool {
    let is_named = CiArtifact::promises_reports(&artifact.name);
    is_named || !artifact.expired && (artifact.size_in_bytes <= LARGEST_UNNAMED || artifact.name.contains("report"))
}

/// Imports the artifacts that are not yet in the history, and returns how many there were.
pub(super) async fn import(run: &Run, repo: &Repo, workflow: &WorkflowRun) -> Result<usize, JobError> {
    if !workflow.tests_its_commit() {
        return Ok(0);
    }
    let mut artifacts = run.app.github.on(repo).artifacts(Some(workflow.id)).await?;
    let known = run.app.store.history_sources(&key_of(repo), &CiRun::key(workflow.id)).await?;
    artifacts.retain(|artifact| may_hold_reports(artifact) && !known.contains(&CiArtifact::source(artifact.id)));
    if artifacts.is_empty() {
        return Ok(0);
    }

    let copy = LocalCopy::open(run, repo).await?;
    let branch = format!("refs/heads/{}", workflow.base_branch().unwrap_or(&repo.default_branch));
    let base = if workflow.is_on_pull() { copy.fetch(vec![branch]).await?[0] } else { None };
    copy.ensure(&[workflow.head_sha]).await?;
    let ci_run = CiRun {
        id: workflow.id,
        job: workflow.job().to_owned(),
        commit: workflow.head_sha,
        branch: workflow.head_branch.clone().unwrap_or_default(),
        at: workflow.created_at,
        is_fork: workflow.is_from_fork(repo),
        is_merge: workflow.is_on_pull(),
        may_be_under_review: workflow.is_on_pull() || workflow.head_branch.as_ref() != Some(&repo.default_branch),
    };
    let limits = run.app.report_limits;
    for artifact in artifacts.iter().rev() {
        let downloaded = download(run, repo, artifact, limits).await?;
        let file = downloaded.as_ref().map(|file| file.path().to_owned()).map_err(String::clone);
        let access = Access { file: file.clone().ok(), ..Access::default() };
        let task = ImportTask { run: ci_run.clone(), base, limits, id: artifact.id, name: artifact.name.clone(), file };
        copy.analyze_with(task, access).await?;
    }
    Ok(artifacts.len())
}

/// Imports one artifact.
#[derive(Serialize, Deserialize)]
pub struct ImportTask {
    run: CiRun,
    base: Option<CommitId>,
    limits: Limits,
    id: u64,
    name: String,
    /// The download, or why there is none.
    file: Result<PathBuf, String>,
}

impl Task for ImportTask {
    const KIND: &'static str = "import";
    type Output = ();

    fn run(self, analysis: &Analysis) -> Result<(), WorkflowError> {
        let Self { run, base, limits, id, name, file } = self;
        let content = match file {
            Ok(path) => {
                Ok(File::open(path).map_err(|cause| WorkflowError::Io { action: "read an artifact".into(), cause })?)
            }
            Err(cause) => Err(cause),
        };
        run.import(&analysis.context, CiArtifact { id, name, content }, base, limits)
    }
}

/// The inner error is permanent: a retry would not help.
async fn download(
    run: &Run,
    repo: &Repo,
    artifact: &Artifact,
    limits: Limits,
) -> Result<Result<NamedTempFile, String>, JobError> {
    let most_mb = limits.archive_mb;
    let expired = || Ok(Err("has expired".to_owned()));
    let most_bytes = most_mb.saturating_mul(1 << 20);
    if artifact.expired {
        return expired();
    } else if artifact.size_in_bytes > most_bytes {
        return Ok(Err(format!("has over {most_mb} MB. The operator can raise `SPRAG_MAX_ARCHIVE_MB`")));
    }
    let file = NamedTempFile::new_in(run.app.repositories_dir.join(key_of(repo).as_str()))
        .map_err(|cause| JobError::Transient(format!("could not save an artifact: {cause}")))?;
    match run.app.github.on(repo).download_artifact(artifact.id, file.path(), most_bytes).await {
        Ok(()) => Ok(Ok(file)),
        Err(error) if error.may_be_lag() && run.failures < RETRIES_AFTER_404 => Err(error.into()),
        Err(GitHubError::Refused { status: 404 | 410, .. }) => expired(),
        // The download address expires after a minute.
        Err(error @ GitHubError::Refused { .. }) => Err(JobError::Transient(error.to_string())),
        Err(error) => Err(error.into()),
    }
}
