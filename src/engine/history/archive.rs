//! Computes each test's record from the stored job runs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::episodes::{Kind, Observation, episodes};
use super::lineage::Successors;
use super::{JobRun, Names, PrunedRecord, ancestry};
use crate::engine::index::Index;
use crate::engine::model::history::{Occurrence, Period, TestRecord};
use crate::engine::model::{CommitId, TestId};
use crate::engine::repo::Repository;

/// All job runs that count as evidence, which excludes those from forks.
pub struct Archive {
    names: Names,
    /// In the order of their commits, then of their runs and attempts.
    pub(super) entries: Vec<Entry>,
    ranks: FxHashMap<CommitId, u32>,
    /// For each commit, the nearest recorded one before it.
    recorded_parents: Vec<OnceLock<Option<u32>>>,
    repository: Option<Repository>,
    pruned: Vec<PrunedRecord>,
}

/// A job run, with its strings interned as numbers.
pub(super) struct Entry {
    pub job_run: JobRun,
    commit: u32,
    pub run: u32,
    branch: u32,
    job: u32,
    name: u32,
}

/// A recorded test, under its name at one commit.
pub struct RecordedTest<'a> {
    pub id: &'a TestId,
    /// Whether it was ever found in the repository.
    pub is_joined: bool,
    pub former_ids: Vec<&'a TestId>,
    pub(super) cases: BTreeMap<(Option<&'a str>, u32), Claims>,
    pruned: Vec<&'a PrunedRecord>,
}

impl<'a> RecordedTest<'a> {
    fn new(id: &'a TestId) -> Self {
        Self { id, is_joined: false, former_ids: Vec::new(), cases: BTreeMap::new(), pruned: Vec::new() }
    }
}

/// The slots (stored test numbers) that belong to one test case, each with the range of commit positions in which it
/// refers to that case.
pub(super) type Claims = Vec<(u32, Range<i64>)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RunOutcome {
    Passed,
    Retried,
    Failed,
}

impl Archive {
    /// `job_runs` are in the order in which they were stored.
    pub fn new(names: Names, job_runs: Vec<JobRun>, pruned: Vec<PrunedRecord>, repository: Repository) -> Self {
        Self { repository: Some(repository), pruned, ..Self::without_repository(names, job_runs) }
    }

    /// Builds an archive without access to git history. Branch points are then unknown, so a failure that cannot be
    /// classified counts as a caught regression.
    pub(super) fn without_repository(names: Names, mut job_runs: Vec<JobRun>) -> Self {
        job_runs.retain(|job_run| !job_run.run.is_fork && job_run.results.has_run_any());
        let mut first_runs = FxHashMap::default();
        for JobRun { run, .. } in &job_runs {
            first_runs.entry(run.commit).and_modify(|at| *at = run.at.min(*at)).or_insert(run.at);
        }
        job_runs.sort_by_cached_key(|JobRun { run, .. }| {
            (run.position, first_runs[&run.commit], run.commit, run.at, run.key.clone())
        });
        let (mut ranks, mut numbers) = (FxHashMap::default(), FxHashMap::default());
        let mut number = |text: &str| {
            let next = numbers.len() as u32 + 1;
            *numbers.entry(text.to_owned()).or_insert(next)
        };
        let entries = job_runs.into_iter().map(|job_run| {
            let (next, run) = (ranks.len() as u32, &job_run.run);
            let commit = *ranks.entry(run.commit).or_insert(next);
            let [run, branch, job, name] = [&run.key, &run.branch, &run.job, &job_run.name].map(|text| number(text));
            Entry { job_run, commit, run, branch, job, name }
        });
        let entries = entries.collect();
        Self {
            names,
            entries,
            recorded_parents: vec![OnceLock::new(); ranks.len()],
            ranks,
            repository: None,
            pruned: Vec::new(),
        }
    }

    pub fn period(&self) -> Option<Period> {
        let times = self.entries.iter().map(|entry| entry.job_run.run.at);
        Some(Period { first: times.clone().min()?, last: times.max()? })
    }

    pub fn runs(&self) -> usize {
        self.entries.chunk_by(|a, b| a.run == b.run).count()
    }

    /// In the order of their ids.
    pub fn subjects(&self, index: &Index) -> Vec<RecordedTest<'_>> {
        let present: FxHashSet<&TestId> = index.tests().iter().map(|test| &test.id).collect();
        let successors = Successors::new(&self.names, |id| present.contains(id));
        let successors: Vec<_> = (0..self.names.definitions.len() as u32).map(|name| successors.of(name)).collect();
        let mut subjects: FxHashMap<&TestId, RecordedTest> = FxHashMap::default();
        for (slot, (name, case, nth)) in (0..).zip(&self.names.slots) {
            let Some(recorded) = self.names.definitions.get(*name as usize) else { continue };
            for (id, span) in &successors[*name as usize] {
                let subject = subjects.entry(id).or_insert_with(|| RecordedTest::new(id));
                subject.is_joined |= recorded.is_joined;
                if recorded.id != **id && !subject.former_ids.contains(&&recorded.id) {
                    subject.former_ids.push(&recorded.id);
                }
                subject.cases.entry((case.as_deref(), *nth)).or_default().push((slot, span.clone()));
            }
        }
        for pruned in &self.pruned {
            for (id, span) in successors.get(pruned.definition as usize).into_iter().flatten() {
                if let Some(subject) = subjects.get_mut(id).filter(|_| span.contains(&pruned.position)) {
                    subject.pruned.push(pruned);
                }
            }
        }
        let mut subjects: Vec<RecordedTest> = subjects.into_values().collect();
        subjects.sort_by_key(|subject| subject.id);
        subjects.iter_mut().for_each(|subject| self.follow_into_rows(subject));
        subjects
    }

    /// If a test was merged into a parametrised test, attaches its earlier results to the case that has its name.
    fn follow_into_rows<'a>(&'a self, subject: &mut RecordedTest<'a>) {
        for (slot, span) in subject.cases.remove(&(None, 0)).unwrap_or_default() {
            let name = self.names.definitions[self.names.slots[slot as usize].0 as usize].id.name.as_str();
            let case = Some(name).filter(|name| subject.cases.contains_key(&(Some(name), 0)));
            subject.cases.entry((case, 0)).or_default().push((slot, span));
        }
    }

    /// One for each subject.
    pub fn records(&self, subjects: &[RecordedTest]) -> Vec<TestRecord> {
        subjects.par_iter().map(|subject| self.record(subject)).collect()
    }

    /// The records of definitions that have failed, by definition number. Renames are not followed.
    pub(super) fn records_of_failed_definitions(&self) -> BTreeMap<u32, TestRecord> {
        let slots = self.entries.iter().flat_map(|entry| entry.job_run.results.failed_slots());
        let failed: FxHashSet<u32> = slots.filter_map(|slot| Some(self.names.slots.get(slot as usize)?.0)).collect();
        let mut subjects: BTreeMap<u32, RecordedTest> = BTreeMap::new();
        for (slot, (name, case, nth)) in (0..).zip(&self.names.slots) {
            if let Some(recorded) = self.names.definitions.get(*name as usize).filter(|_| failed.contains(name)) {
                let subject = subjects.entry(*name).or_insert_with(|| RecordedTest::new(&recorded.id));
                subject.cases.insert((case.as_deref(), *nth), vec![(slot, i64::MIN..i64::MAX)]);
            }
        }
        subjects.par_iter().map(|(name, subject)| (*name, self.record(subject))).collect()
    }

    fn record(&self, subject: &RecordedTest) -> TestRecord {
        let mut record = TestRecord::default();
        let mut has_failed = vec![false; subject.cases.len()];
        let mut failed_job_runs = Vec::new();
        for run in self.entries.chunk_by(|a, b| a.run == b.run) {
            // Its cases may be split across shards, so count the runs of the case that ran most.
            let mut times = 0;
            failed_job_runs.clear();
            for (claims, has_failed) in subject.cases.values().zip(&mut has_failed) {
                let fates = run.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.fate(claims)?)));
                let failures = fates.inspect(|&(at, fate)| {
                    *has_failed |= fate != RunOutcome::Passed;
                    failed_job_runs
                        .extend((fate != RunOutcome::Passed && !failed_job_runs.contains(&at)).then_some(at));
                });
                times = times.max(failures.count() as u32);
            }
            if times > 0 {
                count(&mut record, run[0].occurrence(), times, times.min(failed_job_runs.len() as u32));
            }
        }
        for pruned in &subject.pruned {
            record.catches += pruned.catches;
            record.last_failure = later(record.last_failure, pruned.last_failure);
            if record.failed_on.iter().all(|known| known.commit != pruned.last_failure.commit) {
                record.failed_on.push(pruned.last_failure);
            }
        }
        record.failed_on.sort_by_key(|occurrence| occurrence.at);

        // One cause can fail many cases at once, so count it once.
        let mut counted = FxHashSet::default();
        for (claims, _) in subject.cases.values().zip(has_failed).filter(|(_, has_failed)| *has_failed) {
            let (observations, mut repeats) = (self.observations(claims), FxHashMap::default());
            for episode in episodes(&observations, |first| self.passed_before(first, &observations)) {
                let start = (episode.kind, episode.first.branch, episode.first.job, episode.first.commit);
                let nth: u32 = *repeats.entry(start).and_modify(|nth| *nth += 1).or_default();
                if counted.insert((start, nth)) {
                    record.catches += u32::from(episode.kind == Kind::Catch);
                    record.flakes += u32::from(episode.kind == Kind::Flake);
                }
                if let Some(job_run) = episode.mixed {
                    let flake = self.entries[job_run].occurrence();
                    record.last_flake = later(record.last_flake, flake);
                    record.flaked_on.insert(flake.commit);
                }
            }
        }
        record
    }

    fn observations(&self, claims: &Claims) -> Vec<Observation> {
        let fates = self.entries.iter().enumerate().filter_map(|(at, entry)| Some((at, entry, entry.fate(claims)?)));
        let fates: Vec<_> = fates.collect();
        // Treat job runs with different names as separate matrix jobs only if a single run reported this case under
        // more than one name.
        let runs = fates.chunk_by(|a, b| a.1.run == b.1.run);
        let matrices = runs.filter(|run| run.iter().any(|other| other.1.name != run[0].1.name));
        let apart: FxHashSet<(u32, u32)> = matrices.flatten().map(|(_, entry, _)| (entry.job, entry.name)).collect();
        let mut observations = Vec::with_capacity(fates.len());
        for (job_run, entry, fate) in fates {
            let job = apart.get(&(entry.job, entry.name)).copied().unwrap_or((entry.job, 0));
            let (commit, branch, is_merge) = (entry.commit, entry.branch, entry.job_run.run.is_merge);
            let seen = |has_passed| Observation { commit, branch, job, is_merge, has_passed, job_run };
            observations.extend((fate != RunOutcome::Passed).then(|| seen(false)));
            observations.extend((fate != RunOutcome::Failed).then(|| seen(true)));
        }
        observations
    }

    fn passed_before(&self, first: &Observation, all: &[Observation]) -> bool {
        let Some(repository) = &self.repository else {
            return all.iter().any(|seen| seen.commit < first.commit && seen.has_passed);
        };
        let parent = self.recorded_parents[first.commit as usize].get_or_init(|| {
            let mut before = ancestry::line(repository, self.entries[first.job_run].job_run.run.commit).skip(1);
            before.find_map(|commit| self.ranks.get(&commit.id).copied())
        });
        let there = all.iter().filter(|seen| Some(seen.commit) == *parent);
        let last = there.clone().rfind(|seen| seen.job == first.job).or_else(|| there.clone().next_back());
        last.is_some_and(|seen| seen.has_passed)
    }
}

impl Entry {
    /// The case's outcome in this job run, or `None` if it was skipped or absent. If several tests were later merged
    /// into this case, returns their worst outcome.
    pub(super) fn fate(&self, claims: &Claims) -> Option<RunOutcome> {
        let JobRun { run, results, .. } = &self.job_run;
        let fates = claims.iter().filter(|(_, span)| span.contains(&run.position)).map(|&(slot, _)| {
            if results.has_passed(slot) {
                Some(if results.retried.contains(slot) { RunOutcome::Retried } else { RunOutcome::Passed })
            } else {
                results.has_failed(slot).then_some(RunOutcome::Failed)
            }
        });
        fates.max()?
    }

    fn occurrence(&self) -> Occurrence {
        Occurrence { commit: self.job_run.run.commit, at: self.job_run.run.at }
    }
}

fn count(record: &mut TestRecord, seen: Occurrence, runs: u32, failures: u32) {
    record.runs += runs;
    record.failures += failures;
    let period = record.period.get_or_insert(Period { first: seen.at, last: seen.at });
    *period = Period { first: period.first.min(seen.at), last: period.last.max(seen.at) };
    if failures > 0 {
        record.last_failure = later(record.last_failure, seen);
        record.failed_on.extend(record.failed_on.last().is_none_or(|last| last.commit != seen.commit).then_some(seen));
    }
}

fn later(known: Option<Occurrence>, seen: Occurrence) -> Option<Occurrence> {
    known.filter(|known| known.at > seen.at).or(Some(seen))
}
