//! Imports the artifacts of a workflow run.

use std::fs::File;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use super::keep::{Delivery, Wrapping, keep};
use super::sources::{Content, Contents, Limits, SourceError, Sources};
use crate::engine::history::{Joiner, ReportedCoverage, RunInfo, ancestry};
use crate::engine::index::Index;
use crate::engine::model::CommitId;
use crate::engine::tools::coverage::LineHits;
use crate::engine::tools::formats::junit::JunitError;
use crate::engine::wording::HistoryGap;
use crate::workflow::{Context, WorkflowError};

const MAX_GAPS: usize = 5;

/// Matches the parts of an artifact's name that vary between runs: attempts, run numbers, dates and hashes.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)\b(attempt|retry)[-_ ]?[0-9]+|\b[0-9a-f]{7,40}\b|[0-9]{4}-[0-9-]{5}|[0-9]{5,}";
    Regex::new(pattern).expect("a valid pattern")
});

/// A finished run of one of the repository's workflows.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct CiRun {
    pub id: u64,
    /// The workflow's path.
    pub job: String,
    pub commit: CommitId,
    pub branch: String,
    /// When its first attempt was created.
    pub at: Timestamp,
    pub is_fork: bool,
    /// Whether the run tested the commit merged with its base.
    pub is_merge: bool,
    /// Whether its commit may be the head of a change. Only then is its coverage stored.
    pub may_be_under_review: bool,
}

pub struct CiArtifact {
    pub id: u64,
    pub name: String,
    /// A zip or a report, or why it could not be downloaded, as a clause such as "has expired".
    pub content: Result<File, String>,
}

impl CiRun {
    /// The run's key in the store.
    pub fn key(id: u64) -> String {
        format!("workflow run {id}")
    }
}

impl CiArtifact {
    /// The artifact's name in a run's list of sources.
    pub fn source(id: u64) -> String {
        format!("artifact {id}")
    }

    /// Whether the name suggests test reports. If so, failing to read the artifact is a gap.
    pub fn promises_reports(name: &str) -> bool {
        let name = name.to_lowercase();
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let is_other = has_any(&["latest", "coverage", "screenshot", "video", "trace", "log"]);
        has_any(&["junit", "surefire", "test-result", "test-report"])
            || has_any(&["test", "result", "shard"]) && !is_other
    }
}

impl CiRun {
    /// Stores one artifact atomically. Call it in order of attempts, oldest first. Files that are not reports of
    /// tests or coverage are skipped. `base` is the commit that CI may have merged the head with, and has the tests that exist only there.
    pub fn import(
        &self,
        context: &Context,
        CiArtifact { id, name, content }: CiArtifact,
        base: Option<CommitId>,
        limits: Limits,
    ) -> Result<(), WorkflowError> {
        let Self { commit, at, is_fork, is_merge, .. } = *self;
        let index = |commit| context.indexer().index(&context.repository.snapshot(commit)?);
        let indexes: Vec<Index> = [commit].into_iter().chain(base).map(index).collect::<Result<_, _>>()?;
        let indexes: Vec<&Index> = indexes.iter().collect();
        let mut joiner = Joiner::new(&indexes);
        let mut reports = Vec::new();
        let mut gaps = Vec::new();
        let (mut hits, mut is_incomplete) = (LineHits::new(), false);
        let mut found = |path: String, contents: Contents| match contents {
            Ok((Content::Tests(cases), digest)) => reports.push(joiner.join(path, digest, cases)),
            Ok((Content::Coverage(report), _)) => {
                for (path, more) in report.of_commit(indexes[0].snapshot()).unwrap_or_default() {
                    hits.entry(path).or_default().add(&more);
                }
            }
            Err(SourceError::Coverage(_)) => is_incomplete = true,
            Err(SourceError::NoReport | SourceError::Junit(JunitError::Foreign(_) | JunitError::NotXml)) => {}
            Err(cause) => gaps.push(HistoryGap::UnreadReport { path: &path, cause: &cause }.into()),
        };
        match content {
            Ok(file) => {
                Sources { limits, progress: &*context.progress, found: &mut found }.read_file(name.clone(), file)
            }
            Err(cause) => gaps.push(HistoryGap::UnreadArtifact { name: &name, cause: &cause }.into()),
        }
        let promises_coverage = ["cov", "jacoco"].iter().any(|word| name.to_lowercase().contains(word));
        is_incomplete |= promises_coverage && !gaps.is_empty();
        let is_missed = !reports.is_empty() || CiArtifact::promises_reports(&name);
        gaps.truncate(if is_missed { MAX_GAPS } else { 0 });

        let (key, position) = (CiRun::key(self.id), ancestry::position(&context.repository, commit)?);
        let (branch, job) = (self.branch.clone(), self.job.clone());
        let run = RunInfo { key, commit, position, at, branch, job, is_fork, is_merge };
        if self.may_be_under_review && (is_incomplete || !hits.is_empty()) {
            // Store the coverage under the artifact's name, so that a later attempt's upload with the same name
            // replaces it.
            let source = name.replace('\0', "");
            context.storage.add_line_coverage(ReportedCoverage { run: run.clone(), source, hits, is_incomplete })?;
        }
        let artifact = Wrapping { source: CiArtifact::source(id), name: &PASSING.replace_all(&name, "*"), gaps };
        keep(context, indexes[0], Delivery { run: &run, reports: &reports, artifact: Some(artifact) }).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_artifact_keeps_its_name_from_run_to_run() {
        for (name, lasting) in [
            ("junit-py3.12-2", "junit-py3.12-2"),
            ("junit-18273645501-2", "junit-*-2"),
            ("junit-1-attempt-3", "junit-1-*"),
            ("results-9fceb02d0ae598e95dc970b74767f19372d61af8", "results-*"),
        ] {
            assert_eq!(PASSING.replace_all(name, "*"), lasting);
        }
    }
}
