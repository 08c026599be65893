//! Imports reports from local files.

use std::path::PathBuf;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::keep::{Delivery, keep};
use super::sources::{Content, Contents, Limits, Sources};
use crate::engine::history::{
    Imported, ImportedCoverage, ImportedFile, Joiner, Report, ReportedCoverage, RunInfo, Tally, ancestry,
};
use crate::engine::model::{CommitId, Gap};
use crate::engine::tools::coverage::LineHits;
use crate::engine::wording::HistoryGap;
use crate::workflow::{Context, WorkflowError};

/// The run that reports belong to.
#[derive(Clone, Debug)]
pub struct ImportTarget {
    pub commit: CommitId,
    /// Defaults to the branch that contains the commit.
    pub branch: Option<String>,
    /// By default the commit's own time, so that importing again changes nothing.
    pub at: Option<Timestamp>,
    pub job: String,
    pub is_fork: bool,
}

/// Stores all readable reports atomically.
pub fn import(
    context: &Context,
    paths: &[PathBuf],
    target: ImportTarget,
    limits: Limits,
) -> Result<Imported, WorkflowError> {
    let run = run_of(context, target)?;
    let index = context.indexer().index(&context.repository.snapshot(run.commit)?)?;
    let indexes = [&index];
    let (mut joiner, mut reports, mut files) = (Joiner::new(&indexes), Vec::new(), Vec::new());
    let mut coverage = Vec::new();
    let mut found = |path: String, contents: Contents| {
        let tally = match contents {
            Ok((Content::Tests(cases), digest)) => {
                reports.push(joiner.join(path.clone(), digest, cases));
                Ok(reports[reports.len() - 1].tally())
            }
            Ok((Content::Coverage(report), digest)) => match report.of_commit(index.snapshot()) {
                Ok(hits) => return coverage.push((path, digest, hits)),
                Err(cause) => Err(cause.to_string()),
            },
            Err(cause) => Err(cause.to_string()),
        };
        files.push(ImportedFile { path, tally, is_new: false });
    };
    context.progress.step("Reading reports", None);
    let mut sources = Sources { limits, progress: &*context.progress, found: &mut found };
    paths.iter().for_each(|path| sources.read_path(path));

    if !reports.is_empty() {
        let are_new = keep(context, &index, Delivery { run: &run, reports: &reports, artifact: None })?;
        files.iter_mut().filter(|file| file.tally.is_ok()).zip(are_new).for_each(|(file, is_new)| file.is_new = is_new);
    }
    let store = |(path, source, hits): (String, String, LineHits)| {
        let files = hits.len();
        let coverage = ReportedCoverage { run: run.clone(), source, hits, is_incomplete: false };
        context.storage.add_line_coverage(coverage).map(|is_new| ImportedCoverage { path, files, is_new })
    };
    let coverage = coverage.into_iter().map(store).collect::<Result<_, _>>()?;
    Ok(Imported { gaps: gaps(&reports, run.commit), run, files, coverage })
}

fn run_of(context: &Context, target: ImportTarget) -> Result<RunInfo, WorkflowError> {
    let (ImportTarget { commit, branch, at, job, is_fork }, repository) = (target, &context.repository);
    let committed = Timestamp::from_second(repository.commit(commit)?.time).unwrap_or(Timestamp::UNIX_EPOCH);
    let at = at.unwrap_or(committed);
    // The key leaves out the branch, since the branch that contains a commit changes when it is merged.
    let key = format!("{:032x}", xxh3_128(format!("{commit} {} {is_fork} {job}", at.as_millisecond()).as_bytes()));
    let branch = branch.or_else(|| repository.branch_holding(commit)).unwrap_or_default();
    let branch = branch.strip_prefix("refs/heads/").unwrap_or(&branch).to_owned();
    let position = ancestry::position(repository, commit)?;
    Ok(RunInfo { key, commit, position, at, branch, job, is_fork, is_merge: false })
}

fn gaps(reports: &[Report], commit: CommitId) -> Vec<Gap> {
    let tallies: Vec<Tally> = reports.iter().map(Report::tally).collect();
    let mut gaps = Vec::new();
    if !tallies.is_empty() && tallies.iter().all(|tally| tally.total() == tally.skipped) {
        gaps.push(HistoryGap::NoTestsRan.into());
    }
    if let Some(first) = reports.iter().find_map(Report::first_unjoined) {
        let count: usize = tallies.iter().map(|tally| tally.unjoined).sum();
        gaps.push(HistoryGap::UnjoinedResults { commit, first, count }.into());
    }
    gaps
}
