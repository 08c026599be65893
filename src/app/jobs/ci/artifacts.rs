//! Imports a workflow run's test reports into the history.

use std::fs::File;

use crate::app::jobs::{JobError, Run};
use crate::app::key_of;
use crate::app::local::LocalCopy;
use crate::github::{Artifact, GitHubError, Repo, WorkflowRun};
use crate::workflow::history::{CiArtifact, CiRun, Importer, Limits};

/// An artifact whose name does not suggest tests is downloaded only up to this size.
const LARGEST_UNNAMED: u64 = 10 << 20;
/// An artifact that is listed and cannot be downloaded is very new, or has just been deleted.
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
    };
    let limits = run.app.report_limits;
    let mut importer = copy.analyze(move |context| Ok(Importer::new(context, ci_run, base, limits))).await?;
    for artifact in artifacts.iter().rev() {
        let content = download(run, repo, artifact, limits).await?;
        let artifact = CiArtifact { id: artifact.id, name: artifact.name.clone(), content };
        importer = copy.analyze(move |_| importer.import(artifact).map(|()| importer)).await?;
    }
    Ok(artifacts.len())
}

/// The inner error is permanent: a retry would not help.
async fn download(
    run: &Run,
    repo: &Repo,
    artifact: &Artifact,
    limits: Limits,
) -> Result<Result<File, String>, JobError> {
    let most_mb = limits.archive_mb;
    let expired = || Ok(Err("has expired".to_owned()));
    let most_bytes = most_mb.saturating_mul(1 << 20);
    if artifact.expired {
        return expired();
    } else if artifact.size_in_bytes > most_bytes {
        return Ok(Err(format!("has over {most_mb} MB. The operator can raise `SPRAG_MAX_ARCHIVE_MB`")));
    }
    let file = tempfile::NamedTempFile::new_in(run.app.repositories_dir.join(key_of(repo).as_str()))
        .map_err(|cause| JobError::Transient(format!("could not save an artifact: {cause}")))?;
    match run.app.github.on(repo).download_artifact(artifact.id, file.path(), most_bytes).await {
        Ok(()) => Ok(Ok(file.into_file())),
        Err(error) if error.may_be_lag() && run.failures < RETRIES_AFTER_404 => Err(error.into()),
        Err(GitHubError::Refused { status: 404 | 410, .. }) => expired(),
        // The download address expires after a minute.
        Err(error @ GitHubError::Refused { .. }) => Err(JobError::Transient(error.to_string())),
        Err(error) => Err(error.into()),
    }
}
