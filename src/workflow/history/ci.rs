//! The results of the repository's own CI on both sides of a change.

use jiff::Timestamp;

use super::read::{job_runs_at, nearest_runs, standing_of};
use crate::engine::history::{JobResults, JobRun, ReportedCoverage, RunInfo, ancestry};
use crate::engine::model::CommitId;
use crate::workflow::{Comparison, WorkflowError};

pub struct CiResults {
    pub head: Vec<JobResults>,
    /// Sorted by job.
    pub base: Vec<JobResults>,
    /// The commit that CI merged the head with, or else the merge base.
    pub base_commit: CommitId,
}

pub fn ci_results(comparison: &Comparison) -> Result<CiResults, WorkflowError> {
    let context = &comparison.context;
    let head = head_job_runs(comparison)?;
    let merged_at = head.iter().filter(|job_run| job_run.run.is_merge).map(|job_run| job_run.run.at).max();
    let base_commit = merged_at.map_or(comparison.change.base, |time| base_at(comparison, time));

    let mut nearest = nearest_runs(context, base_commit)?;
    nearest.remove(RunInfo::OWN_JOB);
    let least = nearest.values().map(|(_, distance)| *distance).min();
    let is_baseline = |job_run: &JobRun| !job_run.run.is_fork && !job_run.run.is_merge;
    // Start with the job runs on the base commit that have gaps, since they show which results are known to be missing
    // there.
    let mut base = job_runs_at(context, base_commit)?;
    base.retain(|job_run| is_baseline(job_run) && !job_run.results.gaps.is_empty());
    let mut base = standing_of(context, &base)?;
    base.retain(|part| nearest.get(&part.info.job).is_none_or(|(commit, _)| *commit != base_commit));
    for (job, (commit, distance)) in nearest {
        let is_retired = Some(distance) > least && !comparison.base.contains(&job);
        if !is_retired || head.iter().any(|job_run| job_run.run.job == job) {
            let mut job_runs = job_runs_at(context, commit)?;
            job_runs.retain(|job_run| job_run.run.job == job && is_baseline(job_run));
            base.extend(standing_of(context, &job_runs)?);
        }
    }
    base.sort_by(|a, b| a.info.job.cmp(&b.info.job));
    Ok(CiResults { head: standing_of(context, &head)?, base, base_commit })
}

/// The head's coverage. That of a fork is used only if there is no other.
pub fn ci_coverage(comparison: &Comparison) -> Result<Vec<ReportedCoverage>, WorkflowError> {
    let mut coverage = comparison.context.storage.line_coverage(comparison.change.head)?;
    if coverage.iter().any(|report| !report.run.is_fork) {
        coverage.retain(|report| !report.run.is_fork);
    }
    Ok(coverage)
}

/// The head's job runs. Results from a fork are used only if there are no others. If a workflow ran for both the push
/// and the pull request, the pull request's run is used.
fn head_job_runs(comparison: &Comparison) -> Result<Vec<JobRun>, WorkflowError> {
    let mut job_runs = job_runs_at(&comparison.context, comparison.change.head)?;
    job_runs.retain(|job_run| job_run.run.job != RunInfo::OWN_JOB);
    if job_runs.iter().any(|job_run| !job_run.run.is_fork) {
        job_runs.retain(|job_run| !job_run.run.is_fork);
    }
    let merged: Vec<String> = job_runs.iter().filter(|at| at.run.is_merge).map(|at| at.run.job.clone()).collect();
    job_runs.retain(|job_run| job_run.run.is_merge || !merged.contains(&job_run.run.job));
    Ok(job_runs)
}

/// The base branch's tip at a given time, going by commit dates. GitHub does not report which commit it merged with.
fn base_at(comparison: &Comparison, time: Timestamp) -> CommitId {
    let merge_base = comparison.change.base;
    let mut commits = ancestry::line(&comparison.context.repository, comparison.base_tip);
    commits.find(|commit| commit.id == merge_base || commit.time <= time.as_second()).map_or(merge_base, |at| at.id)
}
