//! The results of all jobs on one side, merged into one run.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::guard::Counts;
use crate::engine::history::JobResults;
use crate::engine::index::Index;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::runs::Instance;

pub(super) struct Merged<'a> {
    pub jobs: &'a [JobResults],
    /// If several jobs ran a test, this has its worst result.
    pub run: TestRun,
    /// For each test, the jobs that reported it.
    outcomes: FxHashMap<&'a TestId, Vec<(&'a JobResults, Outcome)>>,
    files: FxHashSet<&'a RepoPath>,
}

impl<'a> Merged<'a> {
    pub fn new(jobs: &'a [JobResults], index: &Index) -> Self {
        let (run, outcomes, files) = Default::default();
        let (mut merged, mut places) = (Self { jobs, run, outcomes, files }, FxHashMap::default());
        for job in jobs {
            let mut repeats: FxHashMap<&TestId, usize> = FxHashMap::default();
            for result in &job.run.results {
                merged.outcomes.entry(&result.id).or_default().push((job, result.outcome));
                merged.files.insert(&result.id.file);
                let (nth, results) = (repeats.entry(&result.id).or_default(), &mut merged.run.results);
                *nth += 1;
                match places.entry((&result.id, *nth)) {
                    Entry::Occupied(place) => keep_worse(&mut results[*place.get()], result),
                    Entry::Vacant(place) => {
                        place.insert(results.len());
                        let line = index.test(&result.id).map(|test| test.line);
                        results.push(TestResult { line, ..result.clone() });
                    }
                }
            }
            merged.run.load_failures.extend_from_slice(&job.run.load_failures);
        }
        merged.run.load_failures.sort_by(|a, b| a.scope.cmp(&b.scope));
        merged.run.load_failures.dedup_by(|a, b| a.scope == b.scope);
        merged
    }

    pub fn counts(&self) -> Counts {
        let unloaded = self.run.load_failures.iter().map(|_| Outcome::Errored);
        let outcomes = self.run.results.iter().map(|result| result.outcome).chain(unloaded);
        Counts::of(outcomes, self.jobs.iter().map(|job| job.seconds).sum::<f64>().abs())
    }

    pub fn outcomes(&self, test: &TestId) -> &[(&'a JobResults, Outcome)] {
        self.outcomes.get(test).map_or(&[], Vec::as_slice)
    }

    /// Whether a report mentions the test, or says that its file failed to load.
    pub fn has_reported(&self, test: &Instance) -> bool {
        test.unloaded.is_some() || self.outcomes.contains_key(&test.id)
    }

    pub fn has_file(&self, file: &RepoPath) -> bool {
        self.files.contains(file)
    }

    pub fn has_folder_of(&self, file: &RepoPath) -> bool {
        self.files.iter().any(|other| other.folder() == file.folder())
    }

    /// Whether the test was matched to a test in the repository when its result was stored.
    pub fn is_joined(&self, test: &TestId) -> bool {
        !self.jobs.iter().any(|job| job.unjoined.contains(test))
    }

    /// The same shard, or the same job of a matrix, on this side.
    pub fn counterpart(&self, other: &JobResults) -> Option<&'a JobResults> {
        self.jobs.iter().find(|job| job.is_like(other))
    }
}

fn keep_worse(kept: &mut TestResult, other: &TestResult) {
    let gravity =
        |result: &TestResult| (result.outcome.is_failure(), result.outcome != Outcome::Skipped, result.passed_on_retry);
    if gravity(other) > gravity(kept) {
        *kept = TestResult { line: kept.line, ..other.clone() };
    }
}
