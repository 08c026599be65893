//! Loads test history for the analyses.

use std::collections::{BTreeMap, BTreeSet};

use super::renames;
use crate::engine::history::{Archive, JobResults, JobRun, Registrar, ancestry, lineage, standing};
use crate::engine::index::Index;
use crate::engine::model::history::History;
use crate::engine::model::test_run::{Outcome, WHOLE_FILE};
use crate::engine::model::{CommitId, TestId};
use crate::workflow::{Comparison, Context, WorkflowError};

/// The records of all tests of a commit, followed through renames.
pub fn load(context: &Context, index: &Index) -> Result<History, WorkflowError> {
    load_only(context, index, |id| index.test(id).is_some())
}

/// The records of the given definitions, which may include tests known only from reports.
pub fn load_only(
    context: &Context,
    index: &Index,
    is_wanted: impl Fn(&TestId) -> bool,
) -> Result<History, WorkflowError> {
    let Some(archive) = archive(context, index)? else { return Ok(History::default()) };
    let mut subjects = archive.subjects(index);
    subjects.retain(|subject| is_wanted(subject.id));
    let records = subjects.iter().zip(archive.records(&subjects)).filter(|(_, record)| !record.is_empty());
    let tests = records.map(|(subject, record)| (subject.id.clone(), record)).collect();
    Ok(History { tests, period: archive.period() })
}

/// Loads the archive, with renames followed up to the commit of `index`. That commit need not be recorded.
pub(super) fn archive(context: &Context, index: &Index) -> Result<Option<Archive>, WorkflowError> {
    let job_runs = context.storage.job_runs()?;
    let pruned = context.storage.pruned_history()?;
    if job_runs.is_empty() && pruned.is_empty() {
        return Ok(None);
    }
    let mut names = context.storage.test_names()?;
    let renames = renames::around(context, index, &lineage::fingerprint(index), None)?;
    if renames.iter().any(|(pairs, _)| !pairs.is_empty()) {
        let mut registrar = Registrar::new(&names);
        renames.iter().for_each(|(pairs, position)| registrar.rename(pairs, *position));
        names.append(registrar.into_added());
    }
    Ok(Some(Archive::new(names, job_runs, pruned, context.repository.clone())))
}

/// The latest outcome of each test or case on one commit. If several jobs ran it, the worst outcome counts.
pub fn results_at(context: &Context, commit: CommitId) -> Result<Vec<(TestId, Outcome)>, WorkflowError> {
    let mut job_runs = job_runs_at(context, commit)?;
    if job_runs.iter().any(|job_run| !job_run.run.is_fork) {
        job_runs.retain(|job_run| !job_run.run.is_fork);
    }
    outcomes(context, commit, &standing_of(context, &job_runs)?)
}

/// The definitions that failed in the base branch's last run, under their names on the head.
pub fn last_failures(comparison: &Comparison) -> Result<Vec<TestId>, WorkflowError> {
    failures_up_to(&comparison.context, comparison.base_tip, || Ok(comparison.impact()?.head()))
}

/// The definitions that failed in the last run on a commit or before it, under their names in `head`.
pub(super) fn failures_up_to<'a>(
    context: &Context,
    tip: CommitId,
    head: impl FnOnce() -> Result<&'a Index, WorkflowError>,
) -> Result<Vec<TestId>, WorkflowError> {
    let mut runs = Vec::new();
    for (job, (commit, distance)) in nearest_runs(context, tip)? {
        let mut job_runs = job_runs_at(context, commit)?;
        job_runs.retain(|job_run| job_run.run.job == job && !job_run.run.is_fork && !job_run.run.is_merge);
        runs.push((distance, commit, job_runs));
    }
    if !runs.iter().flat_map(|(.., job_runs)| job_runs).any(|job_run| job_run.results.has_failures()) {
        return Ok(Vec::new());
    }
    runs.sort_by_key(|(distance, ..)| *distance);
    let (head, mut failed, mut ran_later) = (head()?, BTreeSet::new(), BTreeSet::new());
    for on_commit in runs.chunk_by(|a, b| a.1 == b.1) {
        let (commit, job_runs): (_, Vec<JobRun>) =
            (on_commit[0].1, on_commit.iter().flat_map(|run| run.2.clone()).collect());
        let mut outcomes = outcomes(context, commit, &standing_of(context, &job_runs)?)?;
        outcomes.retain(|(id, outcome)| *outcome != Outcome::Skipped && ran_later.insert(id.clone()));
        let failures = outcomes.iter().filter(|(_, outcome)| outcome.is_failure()).map(|(id, _)| id.definition());
        let (present, gone): (BTreeSet<_>, BTreeSet<_>) = failures.partition(|id| head.test(id).is_some());
        failed.extend(present);
        if !gone.is_empty() {
            let renames = lineage::trace(&context.indexer().index(&context.repository.snapshot(commit)?)?, head)?;
            failed.extend(renames.into_iter().filter(|(old, _)| gone.contains(old)).map(|(_, new)| new));
        }
    }
    Ok(failed.into_iter().collect())
}

/// The definitions that the base branch's last run reported, and that the index of its commit does not list.
pub fn unlisted_tests(comparison: &Comparison) -> Result<Vec<TestId>, WorkflowError> {
    let context = &comparison.context;
    let head = comparison.impact()?.head();
    let mut jobs_by_commit: BTreeMap<CommitId, Vec<String>> = BTreeMap::new();
    for (job, (commit, _)) in nearest_runs(context, comparison.base_tip)? {
        jobs_by_commit.entry(commit).or_default().push(job);
    }
    let mut unlisted = BTreeSet::new();
    for (commit, jobs) in jobs_by_commit {
        let mut job_runs = job_runs_at(context, commit)?;
        job_runs.retain(|job_run| jobs.contains(&job_run.run.job) && !job_run.run.is_fork && !job_run.run.is_merge);
        let reported = standing_of(context, &job_runs)?;
        let mut missing = Vec::new();
        for result in reported.iter().flat_map(|job| &job.run.results) {
            if result.outcome != Outcome::Skipped && result.id.name != WHOLE_FILE && head.test(&result.id).is_none() {
                missing.push(result.id.definition());
            }
        }
        // A test may also be missing from the head because it was deleted or renamed since that run. Keep only those
        // that the index of the run's own commit lacks too.
        if !missing.is_empty() {
            let index = context.indexer().index(&context.repository.snapshot(commit)?)?;
            unlisted.extend(missing.into_iter().filter(|id| index.test(id).is_none()));
        }
    }
    Ok(unlisted.into_iter().collect())
}

/// For each job, the nearest commit up to this one that can serve as a baseline, and how many commits back it is.
pub(super) fn nearest_runs(
    context: &Context,
    commit: CommitId,
) -> Result<BTreeMap<String, (CommitId, usize)>, WorkflowError> {
    let repository = &context.repository;
    let visits = context.storage.visits(ancestry::position(repository, commit).unwrap_or(i64::MAX))?;
    Ok(if visits.is_empty() { BTreeMap::new() } else { ancestry::nearest(repository, commit, &visits) })
}

pub(super) fn job_runs_at(context: &Context, commit: CommitId) -> Result<Vec<JobRun>, WorkflowError> {
    context.storage.job_runs_at(commit)
}

pub(super) fn standing_of(context: &Context, job_runs: &[JobRun]) -> Result<Vec<JobResults>, WorkflowError> {
    if job_runs.is_empty() {
        return Ok(Vec::new());
    }
    Ok(standing(&context.storage.test_names()?, job_runs))
}

/// Tests in a file that failed to load count as errored.
fn outcomes(context: &Context, commit: CommitId, jobs: &[JobResults]) -> Result<Vec<(TestId, Outcome)>, WorkflowError> {
    let mut worst: BTreeMap<TestId, Outcome> = BTreeMap::new();
    for result in jobs.iter().flat_map(|job| &job.run.results) {
        let known = worst.entry(result.id.clone()).or_insert(result.outcome);
        if result.outcome.is_failure() || *known == Outcome::Skipped {
            *known = result.outcome;
        }
    }
    let unloaded: Vec<&str> = jobs.iter().flat_map(|job| &job.run.load_failures).map(|at| at.scope.as_str()).collect();
    if !unloaded.is_empty() {
        let reported: BTreeSet<TestId> = worst.keys().map(TestId::definition).collect();
        let index = context.indexer().index(&context.repository.snapshot(commit)?)?;
        let lost = index.tests().iter().filter(|test| unloaded.iter().any(|scope| test.id.file.is_under(scope)));
        let lost = lost.filter(|test| !test.skipped && !reported.contains(&test.id));
        worst.extend(lost.map(|test| (test.id.clone(), Outcome::Errored)));
    }
    Ok(worst.into_iter().collect())
}
