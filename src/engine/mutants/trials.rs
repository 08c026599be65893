//! Single runs of tests, within the budget. Each result is saved, so that a job that was preempted can resume.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::candidates::{Candidate, SourceFile};
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{CacheKey, RepoPath};
use crate::engine::mutation::runner::is_time_out;
use crate::engine::runs::{FileEdit, ObstacleKind, PatchedCheckout, RunError, Schedule, by_definition, fails_to_load};
use crate::engine::tools::executor::ExecError;
use crate::engine::tools::warm::{WarmMutant, WarmPlugin, WarmRequest, WarmResult};

/// A run counts as hung after this many times its expected time, plus the margin.
const TIMEOUT_FACTOR: f64 = 3.0;
const TIMEOUT_MARGIN_SECONDS: f64 = 4.0;
/// A longer list of tests may not fit on a command line, so the whole suite runs.
const MAX_NAMED_TESTS: usize = 500;

/// The code that a run sees.
#[derive(Clone, Serialize)]
pub(super) enum Variant {
    /// The files as they are.
    Unchanged,
    /// These files have these texts.
    Edited(BTreeMap<RepoPath, String>),
    /// The files contain mutants behind run-time switches. Holds the setting that selects the active one.
    Switched(String),
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Observation {
    /// Every chosen test ran and passed.
    Passed,
    /// These tests failed, by their positions in the baseline.
    Failed(Vec<usize>),
    /// The code did not build or load.
    Unviable,
    /// A chosen test has no result, and none failed.
    Incomplete,
    Hung,
    OutOfTime,
}

pub(super) struct Trials<'a> {
    pub patched: &'a PatchedCheckout<'a>,
    schedule: &'a Schedule,
    /// Identifies the candidates, since saved results refer to them by position.
    job: CacheKey,
    budget: Option<Duration>,
    spent: Cell<Duration>,
    /// The time of each unit's run without mutants, which includes its first build.
    suite_times: RefCell<BTreeMap<usize, Duration>>,
    /// The last run's unit, edited files and start-up time (seconds spent outside tests). A run with the same unit and
    /// files has no more to build, so this time predicts its start-up.
    last_start: RefCell<Option<(usize, Vec<RepoPath>, f64)>>,
    quickest_starts: RefCell<BTreeMap<usize, f64>>,
}

impl<'a> Trials<'a> {
    pub fn new(
        patched: &'a PatchedCheckout<'a>,
        schedule: &'a Schedule,
        candidates: &[Candidate],
        budget: Option<Duration>,
    ) -> Self {
        let edits = candidates.iter().map(|at| (&at.file.path, &at.mutant.edit.bytes, &at.mutant.edit.text));
        Self {
            patched,
            schedule,
            job: CacheKey::new("mutant trials", &(patched.index().snapshot().commit(), Vec::from_iter(edits))),
            budget,
            spent: Cell::default(),
            suite_times: RefCell::default(),
            last_start: RefCell::default(),
            quickest_starts: RefCell::default(),
        }
    }

    pub fn budget(&self) -> Duration {
        self.budget.unwrap_or_else(|| super::default_budget(self.suite_times.borrow().values().sum()))
    }

    pub fn left(&self) -> Duration {
        self.budget().saturating_sub(self.spent.get())
    }

    /// The fewest seconds that a run of this unit has spent outside tests.
    pub fn quickest_start(&self, unit: usize) -> Option<f64> {
        self.quickest_starts.borrow().get(&unit).copied()
    }

    /// Installs the unit's dependencies, and then runs its suite without mutants. The install does not count against
    /// the budget.
    pub fn run_suite<T: Serialize + DeserializeOwned>(
        &self,
        unit: usize,
        work: impl FnOnce() -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let own = &self.patched.units[unit];
        if let Some(runner) = own.runner {
            // If the install fails, the run itself reports that.
            let _ = self.patched.checkout.with_tool_context(own, runner, |_| Ok(()))?;
        }
        let (result, took) = self.timed(&("suite", unit), None, work)?;
        self.suite_times.borrow_mut().insert(unit, took);
        Ok(result)
    }

    /// Runs these tests of the baseline. If they are all of its tests, the suite runs as it did there.
    pub fn run(&self, variant: &Variant, baseline: &Baseline, tests: &[usize]) -> Result<Observation, RunError> {
        let left = self.left();
        if left.is_zero() {
            return Ok(Observation::OutOfTime);
        }
        let edited = if let Variant::Edited(texts) = variant { texts.keys().cloned().collect() } else { Vec::new() };
        let is_whole = tests.len() == baseline.tests.len() || tests.len() > MAX_NAMED_TESTS;
        let expected = match self.last_start.take() {
            Some((unit, files, start)) if unit == baseline.unit && files == edited && !is_whole => {
                start + baseline.seconds(tests)
            }
            _ => self.suite_times.borrow()[&baseline.unit].as_secs_f64(),
        };
        let timeout = seconds(expected * TIMEOUT_FACTOR + TIMEOUT_MARGIN_SECONDS);
        let work = || {
            let chosen = baseline.chosen(tests);
            let run = || self.patched.run_unit(baseline.unit, (!is_whole).then_some(&chosen));
            Ok(match self.with_variant(variant, run)? {
                Ok(suite) => (observe(&suite.run, baseline, tests), times_of_passes(&suite.run, baseline, tests)),
                Err(obstacle) if obstacle.kind != ObstacleKind::TimedOut => (Observation::Incomplete, Vec::new()),
                Err(_) if left < timeout => (Observation::OutOfTime, Vec::new()),
                Err(_) => (Observation::Hung, Vec::new()),
            })
        };
        let mut has_run = false;
        let ((observation, times), took) =
            self.timed(&(variant, baseline.unit, tests), Some(timeout.min(left)), || {
                has_run = true;
                work()
            })?;
        times.into_iter().for_each(|(test, seconds)| baseline.tests[test].seconds.set(seconds));
        if observation == Observation::Passed || matches!(observation, Observation::Failed(_)) {
            let start = (took.as_secs_f64() - baseline.seconds(tests)).max(0.0);
            // A result restored from an earlier attempt built nothing in this checkout, so it does not predict the next
            // run.
            self.last_start.replace(has_run.then_some((baseline.unit, edited, start)));
            let quickest = self.quickest_start(baseline.unit).map_or(start, |known| known.min(start));
            self.quickest_starts.borrow_mut().insert(baseline.unit, quickest);
        }
        Ok(observation)
    }

    pub fn warm_plugin(&self, baseline: &Baseline) -> Option<&'static WarmPlugin> {
        self.patched.units[baseline.unit].runner?.warm_plugin()
    }

    /// Tries mutants after one start of the runner, for at most half of the time that is left.
    pub fn run_warm(
        &self,
        baseline: &Baseline,
        mutants: &[(usize, &Candidate)],
    ) -> Result<Vec<(usize, WarmResult)>, RunError> {
        let unit = &self.patched.units[baseline.unit];
        let Some((runner, plugin)) = unit.runner.zip(self.warm_plugin(baseline)) else { return Ok(Vec::new()) };
        if mutants.is_empty() || self.left().is_zero() {
            return Ok(Vec::new());
        }
        let tests: BTreeSet<usize> = mutants.iter().flat_map(|(id, _)| &baseline.reach[*id].tests).copied().collect();
        let tests = Vec::from_iter(tests);
        // Allow every test as much time as the slowest one. That time includes setting up shared fixtures, and any test
        // may be the first to need them.
        let slowest = baseline.tests.iter().map(|test| test.seconds.get()).fold(0.0, f64::max);
        let work = || {
            let results = self.patched.checkout.with_tool_context(unit, runner, |context| {
                let mut request =
                    WarmRequest::new(context, tests.iter().map(|&test| &baseline.tests[test].id), slowest);
                for &(id, Candidate { file, mutant, .. }) in mutants.iter().filter(|_| !plugin.uses_switches) {
                    let mutant = WarmMutant {
                        id,
                        file: context.absolute(&file.path),
                        line: mutant.at.line,
                        bytes: mutant.edit.bytes.clone(),
                        text: mutant.edit.text.clone(),
                        tests: baseline.reach[id]
                            .tests
                            .iter()
                            .filter_map(|test| tests.binary_search(test).ok())
                            .collect(),
                        killers: Vec::new(),
                    };
                    request.add(mutant, &file.text);
                }
                plugin.try_mutants(context, runner, &request, &baseline.chosen(&tests))
            })?;
            Ok(results.unwrap_or_default())
        };
        let ids = Vec::from_iter(mutants.iter().map(|(id, _)| *id));
        let (mut results, _): (Vec<(usize, WarmResult)>, _) =
            self.timed(&("warm", baseline.unit, &ids), Some(self.left() / 2), work)?;
        results.retain(|(id, _)| ids.contains(id));
        Ok(results)
    }

    /// The file that switches read their setting from, as commands see it.
    pub fn switch_file(&self) -> Result<PathBuf, RunError> {
        Ok(self.patched.checkout.workspace()?.tool_folder().join("mutant-switch"))
    }

    /// Does the work while the files have these texts.
    pub fn with_texts<T>(
        &self,
        texts: Vec<(&SourceFile, String)>,
        work: impl FnOnce() -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let edits = texts.into_iter().filter_map(|(file, text)| self.patched.edit(&file.path, Some(text)));
        self.last_start.take();
        let outcome = self.patched.with_edits(&Vec::from_iter(edits), work);
        self.last_start.take();
        outcome
    }

    fn with_variant<T>(&self, variant: &Variant, work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
        let mut edits: Vec<FileEdit> = Vec::new();
        match variant {
            Variant::Unchanged => {}
            Variant::Edited(texts) => {
                edits.extend(texts.iter().filter_map(|(path, text)| self.patched.edit(path, Some(text.clone()))));
            }
            Variant::Switched(setting) => {
                let workspace = self.patched.checkout.workspace()?;
                workspace.write(&self.switch_file()?, setting.as_bytes()).map_err(ExecError::from)?;
            }
        }
        self.patched.with_edits(&edits, work)
    }

    fn timed<T: Serialize + DeserializeOwned>(
        &self,
        what: &impl Serialize,
        limit: Option<Duration>,
        work: impl FnOnce() -> Result<T, RunError>,
    ) -> Result<(T, Duration), RunError> {
        let (result, took) = self.schedule.resume(&(&self.job.digest, what), || {
            let started = Instant::now();
            self.patched.checkout.limit_runs(limit);
            let result = work();
            self.patched.checkout.limit_runs(None);
            Ok::<_, RunError>((result?, started.elapsed()))
        })?;
        self.spent.update(|spent| spent + took);
        Ok((result, took))
    }
}

/// Converts without panicking, since a test report can contain any number as a duration.
fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count).unwrap_or(Duration::MAX)
}

/// The seconds of each of these tests that passed in all its cases.
fn times_of_passes(run: &TestRun, baseline: &Baseline, tests: &[usize]) -> Vec<(usize, f64)> {
    let results = by_definition(run);
    let time = |&test: &usize| {
        let cases = results.get(&baseline.tests[test].id)?;
        let has_passed = cases.iter().all(|case| case.outcome == Outcome::Passed);
        has_passed.then(|| (test, cases.iter().map(|case| case.seconds).sum()))
    };
    tests.iter().filter_map(time).collect()
}

fn observe(run: &TestRun, baseline: &Baseline, tests: &[usize]) -> Observation {
    let results = by_definition(run);
    let cases = |test: usize| results.get(&baseline.tests[test].id).into_iter().flatten().copied();
    let is_new_failure = |case: &TestResult| case.outcome.is_failure() && !baseline.failing.contains(&case.id);
    // A runner may run more tests than were chosen.
    let mut killers = Vec::from_iter(0..baseline.tests.len());
    killers.retain(|&test| cases(test).any(|case| is_new_failure(case) && !is_time_out(case)));
    if !killers.is_empty() {
        return Observation::Failed(killers);
    }
    if tests.iter().any(|&test| cases(test).any(is_new_failure)) {
        return Observation::Hung;
    }
    let mut missing = tests.to_vec();
    missing.retain(|&test| cases(test).all(|case| case.outcome != Outcome::Passed));
    if missing.iter().any(|&test| fails_to_load(run, &baseline.tests[test].id.file)) {
        return Observation::Unviable;
    }
    let has_new_error = run.has_stray_error && !baseline.has_stray_error || run.results.iter().any(is_new_failure);
    if missing.is_empty() && run.cut_short.is_none() && !has_new_error {
        Observation::Passed
    } else {
        Observation::Incomplete
    }
}
