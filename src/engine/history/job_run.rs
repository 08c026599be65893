//! One job's results on one commit.

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::report::Row;
use super::slots::Slots;
use super::{Registrar, Report};
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{CommitId, Gap, RepoPath};

/// Only the times of the slowest cases are stored, so that a passing run of any size stays small.
const SLOWEST_KEPT: usize = 10;
const SLOW_MILLISECONDS: u32 = 100;

/// What the job runs of one CI run share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunInfo {
    /// The same for all its shards, matrix jobs and attempts.
    pub key: String,
    pub commit: CommitId,
    /// Increases from a commit to its children; see [`super::ancestry::position`].
    pub position: i64,
    pub at: Timestamp,
    pub branch: String,
    /// A workflow's path, [`Self::OWN_JOB`], or the job name given to an import.
    pub job: String,
    pub is_fork: bool,
    /// It tested the commit merged with its base, as workflows on pull requests do.
    pub is_merge: bool,
}

impl RunInfo {
    /// The job of the runs that Sprag makes itself.
    pub const OWN_JOB: &str = "(sprag)";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRun {
    pub run: RunInfo,
    /// The name of its artifact, folder or file. Within a run, a later job run with the same name is a later attempt.
    pub name: String,
    pub results: Results,
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    passed: Slots,
    #[serde(skip_serializing_if = "Slots::is_empty")]
    failed: Slots,
    #[serde(skip_serializing_if = "Slots::is_empty")]
    errored: Slots,
    #[serde(skip_serializing_if = "Slots::is_empty")]
    skipped: Slots,
    /// The tests that passed only on a retry. They also count as passed.
    #[serde(skip_serializing_if = "Slots::is_empty")]
    pub(super) retried: Slots,
    /// The files and packages that did not load.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unloaded: Vec<RepoPath>,
    pub(super) seconds: f64,
    /// The slowest cases, each with its milliseconds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) slowest: Vec<(u32, u32)>,
    /// How many files it was merged from.
    pub reports: usize,
    /// Why results are missing from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
}

/// The message and the trace of failures. They are kept for a shorter time than the results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub(super) tests: Vec<(u32, String, String)>,
    pub(super) unloaded: Vec<(RepoPath, String, String)>,
}

impl Details {
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.unloaded.is_empty()
    }
}

impl Results {
    pub(super) fn has_run_any(&self) -> bool {
        !(self.passed.is_empty() && self.failed.is_empty() && self.errored.is_empty())
    }

    pub(super) fn has_passed(&self, slot: u32) -> bool {
        self.passed.contains(slot)
    }

    pub(super) fn has_failed(&self, slot: u32) -> bool {
        self.failed.contains(slot) || self.errored.contains(slot)
    }

    /// Includes the tests that passed only on a retry.
    pub(super) fn failed_slots(&self) -> impl Iterator<Item = u32> {
        self.failed.iter().chain(self.errored.iter()).chain(self.retried.iter())
    }

    /// How many cases passed, and how many ran.
    pub(super) fn passed_and_ran(&self) -> (usize, usize) {
        let passed = self.passed.len();
        (passed, passed + self.failed.len() + self.errored.len())
    }

    pub fn has_failures(&self) -> bool {
        !(self.failed.is_empty() && self.errored.is_empty() && self.unloaded.is_empty())
    }

    pub(super) fn outcomes(&self) -> impl Iterator<Item = (u32, Outcome)> {
        let sets = [
            (&self.passed, Outcome::Passed),
            (&self.failed, Outcome::Failed),
            (&self.errored, Outcome::Errored),
            (&self.skipped, Outcome::Skipped),
        ];
        sets.into_iter().flat_map(|(slots, outcome)| slots.iter().map(move |slot| (slot, outcome)))
    }
}

/// A report, and the slot of each of its rows.
struct Numbered<'a> {
    report: &'a Report,
    path: Vec<&'a str>,
    slots: Vec<u32>,
}

impl JobRun {
    /// Reports that share no test are shards, and are merged into one job run. Reports that share tests are matrix
    /// jobs, and are split and named by their paths. If `name` is given, all names start with it.
    pub fn of_reports<'a>(
        run: &RunInfo,
        name: Option<&str>,
        reports: &[&'a Report],
        registrar: &mut Registrar<'a>,
    ) -> Vec<Self> {
        let mut numbered: Vec<Numbered> = reports.iter().map(|report| Numbered::new(report, registrar)).collect();
        numbered.sort_by(|a, b| a.path.cmp(&b.path));
        let (Some(first), Some(last)) = (numbered.first(), numbered.last()) else { return Vec::new() };
        let shared = first.path.iter().zip(&last.path).take_while(|(a, b)| a == b).count();
        let mut parts = Vec::new();
        part(&numbered, shared, &mut parts);
        let job_runs = parts.into_iter().map(|(depth, reports)| {
            let path = &reports[0].path;
            let own = &path[shared..depth.min(path.len())];
            let top = name.or_else(|| path[..shared].last().copied().filter(|_| own.is_empty()));
            Self::merged(run, top.iter().chain(own).copied().collect::<Vec<_>>().join("/"), reports)
        });
        job_runs.collect()
    }

    pub fn empty(run: &RunInfo, name: &str) -> Self {
        Self::merged(run, name.to_owned(), &[])
    }

    fn merged(run: &RunInfo, name: String, reports: &[Numbered]) -> Self {
        let rows = || reports.iter().flat_map(|at| at.slots.iter().copied().zip(&at.report.rows));
        let slots = |fits: fn(&Row) -> bool| rows().filter(|(_, row)| fits(row)).map(|(slot, _)| slot).collect();
        let unloaded = || reports.iter().flat_map(|at| &at.report.unloaded);
        let timed = rows().map(|(slot, row)| (slot, (row.seconds * 1000.0) as u32));
        let mut slowest: Vec<_> = timed.filter(|(_, milliseconds)| *milliseconds >= SLOW_MILLISECONDS).collect();
        slowest.sort_by_key(|(slot, milliseconds)| (std::cmp::Reverse(*milliseconds), *slot));
        slowest.truncate(SLOWEST_KEPT);
        let results = Results {
            slowest,
            passed: slots(|row| row.outcome == Outcome::Passed),
            failed: slots(|row| row.outcome == Outcome::Failed),
            errored: slots(|row| row.outcome == Outcome::Errored),
            skipped: slots(|row| row.outcome == Outcome::Skipped),
            retried: slots(|row| row.passed_on_retry),
            unloaded: unloaded().map(|at| at.scope.clone()).collect(),
            // JSON has no infinity.
            seconds: reports.iter().map(|at| at.report.seconds).sum::<f64>().clamp(0.0, 1e9).abs(),
            reports: reports.len(),
            gaps: Vec::new(),
        };
        let failures = rows().filter_map(|(slot, row)| Some((slot, row.failure.as_ref()?)));
        let details = Details {
            tests: failures.map(|(slot, failure)| (slot, failure.message.clone(), failure.trace.clone())).collect(),
            unloaded: unloaded()
                .map(|at| (at.scope.clone(), at.failure.message.clone(), at.failure.trace.clone()))
                .collect(),
        };
        Self { run: run.clone(), name, results, details }
    }
}

impl<'a> Numbered<'a> {
    fn new(report: &'a Report, registrar: &mut Registrar<'a>) -> Self {
        let mut repeats: FxHashMap<u32, u32> = FxHashMap::default();
        let slots = report.rows.iter().map(|row| {
            let (definition, case) = (registrar.definition(&row.test.id, row.test.is_joined), row.case.as_deref());
            let first = registrar.slot(definition, case, 0);
            match *repeats.entry(first).and_modify(|nth| *nth += 1).or_default() {
                0 => first,
                nth => registrar.slot(definition, case, nth),
            }
        });
        let slots = slots.collect();
        Self { report, path: report.path.split('/').filter(|name| !["", "."].contains(name)).collect(), slots }
    }
}

/// Splits sorted reports by longer and longer path prefixes, until the reports in each group share no slot.
fn part<'a, 'b>(reports: &'a [Numbered<'b>], depth: usize, parts: &mut Vec<(usize, &'a [Numbered<'b>])>) {
    let mut seen = FxHashSet::default();
    if reports.len() == 1 || reports.iter().flat_map(|report| &report.slots).all(|slot| seen.insert(*slot)) {
        return parts.push((depth, reports));
    }
    let is_near = |a: &Numbered, b: &Numbered| a.path.get(depth).is_some_and(|name| Some(name) == b.path.get(depth));
    reports.chunk_by(is_near).for_each(|near| part(near, depth + 1, parts));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::Names;
    use super::super::report::Packer;
    use super::*;
    use crate::engine::model::TestId;
    use crate::engine::model::test_run::TestResult;

    /// Each letter is a test that passed.
    fn job_runs(reports: &[(&str, &str)]) -> Vec<(String, usize)> {
        let report = |(path, tests): &(&str, &str)| {
            let mut report = Report { path: path.to_string(), ..Report::default() };
            for name in tests.chars() {
                let result = TestResult::new(TestId::new("t.py", Vec::new(), name), Outcome::Passed);
                Packer::default().add(&mut report, result, true);
            }
            report
        };
        let (reports, names): (Vec<Report>, _) = (reports.iter().map(report).collect(), Names::default());
        let run = RunInfo {
            key: String::new(),
            commit: CommitId([0; 20]),
            position: 0,
            at: Timestamp::UNIX_EPOCH,
            branch: String::new(),
            job: String::new(),
            is_fork: false,
            is_merge: false,
        };
        let job_runs = JobRun::of_reports(&run, None, &Vec::from_iter(&reports), &mut Registrar::new(&names));
        job_runs.into_iter().map(|job_run| (job_run.name, job_run.results.outcomes().count())).collect()
    }

    #[test]
    fn shards_merge_and_matrix_jobs_are_named_by_where_their_paths_part() {
        assert_eq!(job_runs(&[("/run/out/1.xml", "ab"), ("/run/out/2.xml", "c")]), [("out".into(), 3)]);
        let matrix = [("run7/mac/1.xml", "a"), ("run7/linux/1.xml", "a"), ("run7/linux/2.xml", "bb")];
        assert_eq!(job_runs(&matrix), [("linux".into(), 3), ("mac".into(), 1)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_result_is_lost(reports in prop::collection::vec(("[ab](/[ab]){0,2}", "[xyz]{0,3}"), 0..6)) {
            let reports: Vec<(&str, &str)> = reports.iter().map(|(path, tests)| (&**path, &**tests)).collect();
            let kept: usize = job_runs(&reports).iter().map(|(_, results)| results).sum();
            prop_assert_eq!(kept, reports.iter().map(|(_, tests)| tests.len()).sum::<usize>());
        }
    }
}
