//! The current results on one commit, after later attempts and runs have replaced earlier ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{JobRun, Names, RunInfo};
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{Gap, TestId};

/// The current results of one shard or matrix job, from all job runs with the same job and name.
#[derive(Clone, Debug)]
pub struct JobResults {
    /// From the latest job run.
    pub info: RunInfo,
    pub name: String,
    /// A test that passed after it had failed in an earlier attempt has `passed_on_retry`.
    pub run: TestRun,
    /// The failures that an earlier attempt had too.
    pub failed_again: FxHashSet<TestId>,
    /// The tests that were not found in the repository.
    pub unjoined: FxHashSet<TestId>,
    pub seconds: f64,
    pub reports: usize,
    pub gaps: Vec<Gap>,
}

impl JobResults {
    /// Whether it is the same shard, or the same job of a matrix, on another commit.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.info.job, &self.name) == (&other.info.job, &other.name)
    }
}

/// `job_runs` are those of one commit, in the order in which they were stored.
pub fn standing(names: &Names, job_runs: &[JobRun]) -> Vec<JobResults> {
    let mut newest_first: Vec<&JobRun> = job_runs.iter().collect();
    newest_first.sort_by_key(|job_run| job_run.run.at);
    newest_first.reverse();

    let mut parts: Vec<Part> = Vec::new();
    for job_run in newest_first {
        let is_same_job = |part: &Part| job(&part.newest.run) == job(&job_run.run);
        let own = parts.iter().position(|part| is_same_job(part) && part.newest.name == job_run.name);
        // A later run may split its shards and name its files differently.
        let is_later_run = |part: &Part| is_same_job(part) && part.newest.run.key != job_run.run.key;
        let later: Vec<usize> = (0..parts.len()).filter(|&at| is_later_run(&parts[at])).collect();
        let own = own.unwrap_or_else(|| {
            parts.push(Part { newest: job_run, results: FxHashMap::default() });
            parts.len() - 1
        });
        for (slot, outcome) in job_run.results.outcomes() {
            let is_retried = job_run.results.retried.contains(slot);
            let mut holders = std::iter::once(own).chain(later.iter().copied());
            match holders.find(|&at| parts[at].results.contains_key(&slot)) {
                None => drop(parts[own].results.insert(slot, (outcome, is_retried, job_run))),
                Some(at) => drop(parts[at].results.entry(slot).and_modify(|(_, failed_before, _)| {
                    *failed_before |= is_retried || outcome.is_failure();
                })),
            }
        }
    }
    let is_replaced = |part: &&Part| part.results.is_empty() && part.newest.results.outcomes().next().is_some();
    let mut standing: Vec<_> = parts.iter().filter(|part| !is_replaced(part)).map(|part| part.finish(names)).collect();
    standing.sort_by(|a, b| (&a.info.job, &a.name).cmp(&(&b.info.job, &b.name)));
    standing
}

fn job(run: &RunInfo) -> (&str, bool) {
    (&run.job, run.is_merge)
}

struct Part<'a> {
    newest: &'a JobRun,
    /// By slot: the outcome, whether an earlier attempt failed, and the job run that it came from.
    results: FxHashMap<u32, (Outcome, bool, &'a JobRun)>,
}

impl Part<'_> {
    fn finish(&self, names: &Names) -> JobResults {
        let JobRun { run: info, name, results, details } = self.newest;
        let failure = |message: &String, trace: &String| Failure { message: message.clone(), trace: trace.clone() };
        let mut slots: Vec<_> = self.results.iter().collect();
        slots.sort_by_key(|(slot, _)| **slot);
        let tests = slots.into_iter().filter_map(|(&slot, &(outcome, failed_before, job_run))| {
            let passed_on_retry = failed_before && outcome == Outcome::Passed;
            let told = || job_run.details.tests.iter().find(|(told, ..)| *told == slot);
            let failure = outcome.is_failure().then(told).flatten().map(|(_, message, trace)| failure(message, trace));
            Some(TestResult { failure, passed_on_retry, ..TestResult::new(names.id(slot)?, outcome) })
        });
        let mut scopes = FxHashSet::default();
        let unloaded = results.unloaded.iter().filter(|scope| scopes.insert(*scope)).map(|scope| {
            let told = details.unloaded.iter().find(|(told, ..)| told == scope);
            let failure = told.map(|(_, message, trace)| failure(message, trace)).unwrap_or_default();
            LoadFailure { scope: scope.clone(), failure }
        });
        let failed_again = self.results.iter().filter(|(_, (outcome, before, _))| *before && outcome.is_failure());
        let unjoined = self.results.keys().filter(|slot| !names.is_joined(**slot));
        JobResults {
            failed_again: failed_again.filter_map(|(slot, _)| names.id(*slot)).collect(),
            unjoined: unjoined.filter_map(|slot| names.id(*slot)).collect(),
            info: info.clone(),
            name: name.clone(),
            run: TestRun { results: tests.collect(), load_failures: unloaded.collect(), ..TestRun::default() },
            seconds: results.seconds,
            reports: results.reports,
            gaps: results.gaps.clone(),
        }
    }
}
