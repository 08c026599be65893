//! Runs the unchanged suite twice: once with coverage, and once without.

use std::collections::BTreeSet;

use super::PassError;
use crate::engine::curator::decision::SuiteStats;
use crate::engine::index::Index;
use crate::engine::model::coverage::{CoverageMap, Footprint};
use crate::engine::model::history::History;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{Gap, Progress, RepoPath, TestId};
use crate::engine::mutation::runner::RunnableTest;
use crate::engine::runs::{Obstacle, PatchedCheckout, SuiteRun, by_definition, fails_to_load};
use crate::engine::tools::Chosen;
use crate::engine::wording::CuratorGap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestStatus {
    /// The test or some of its cases were skipped, or the runner did not report it.
    NotRun,
    Passing,
    /// The test failed in both runs, or its file does not load.
    Failing,
    Flaky,
}

/// One unit's runs.
pub struct Baseline {
    /// The run that produced the coverage map, if there is a map.
    pub suite: SuiteRun,
    /// All that the suite covers. `None` if it cannot be measured.
    pub total: Option<Footprint>,
    pub plain_seconds: f64,
}

pub struct InitialRuns<'a> {
    index: &'a Index,
    /// By unit.
    pub baselines: Vec<Option<Baseline>>,
    pub map: CoverageMap,
    /// Indexed by test, like the next three fields.
    pub statuses: Vec<TestStatus>,
    pub units: Vec<Option<usize>>,
    native_names: Vec<String>,
    /// The time of each test's slowest case.
    seconds: Vec<f64>,
    pub gaps: Vec<Gap>,
}

impl<'a> InitialRuns<'a> {
    pub fn take(patched: &PatchedCheckout<'a>, history: &History, progress: &dyn Progress) -> Result<Self, PassError> {
        let index = patched.index();
        let tests = patched.index().tests();
        let mut initial_runs = Self {
            index,
            baselines: Vec::new(),
            map: CoverageMap::empty(index.snapshot().commit()),
            statuses: vec![TestStatus::NotRun; tests.len()],
            units: tests.iter().map(|test| patched.unit_of(&test.id.file)).collect(),
            native_names: vec![String::new(); tests.len()],
            seconds: vec![0.0; tests.len()],
            gaps: Vec::new(),
        };
        for unit in 0..patched.units.len() {
            let baseline = initial_runs.run_unit(patched, unit, history, progress)?;
            initial_runs.baselines.push(baseline);
        }
        let has_results = |run: &TestRun| !run.results.is_empty() || !run.load_failures.is_empty();
        if !initial_runs.suites().any(|suite| has_results(&suite.run)) {
            return Err(initial_runs.gaps.into_iter().next().map_or(PassError::NoTests, PassError::NothingRan));
        }
        initial_runs.reconcile();
        Ok(initial_runs)
    }

    fn run_unit(
        &mut self,
        patched: &PatchedCheckout,
        unit: usize,
        history: &History,
        progress: &dyn Progress,
    ) -> Result<Option<Baseline>, PassError> {
        let runner = patched.runner_name(unit);
        progress.step(&format!("Running {runner} with coverage"), None);
        let measured = patched.measure(unit, None)?;
        // This run sets the budget. It comes second so that it is timed with the tools' caches warm.
        progress.step(&format!("Running {runner}"), None);
        let plain = match patched.run_unit(unit, None)? {
            Ok(plain) => plain,
            Err(Obstacle { kind, cause, output }) => {
                let kind = kind.gap_kind();
                self.gaps.push(CuratorGap::NotRun { runner, kind, cause: &cause, output: &output }.into());
                return Ok(None);
            }
        };
        let (suite, total) = match measured {
            Ok((suite, map)) => {
                let total = map.total();
                self.map.add(map);
                (suite, Some(total))
            }
            Err(Obstacle { kind, cause, output }) => {
                self.gaps
                    .push(CuratorGap::NotMeasured { kind: kind.gap_kind(), cause: &cause, output: &output }.into());
                (plain.clone(), None)
            }
        };
        let [first, second] = [&plain.run, &suite.run].map(by_definition);
        for (place, test) in self.index.tests().iter().enumerate().filter(|(at, _)| self.units[*at] == Some(unit)) {
            let [first, second] =
                [(&first, &plain), (&second, &suite)].map(|(results, suite)| match results.get(&test.id) {
                    Some(cases) => status(cases),
                    None if fails_to_load(&suite.run, &test.id.file) => TestStatus::Failing,
                    None => TestStatus::NotRun,
                });
            let has_flaked =
                first == TestStatus::Passing && history.of(&test.id).is_some_and(|record| record.flakes > 0);
            self.statuses[place] = match [first, second].contains(&TestStatus::NotRun) {
                true => TestStatus::NotRun,
                false if first != second || has_flaked => TestStatus::Flaky,
                false => first,
            };
        }
        for (place, test) in self.index.tests().iter().enumerate() {
            let whole = first.get(&test.id).into_iter().flatten().find(|result| result.id.case.is_none());
            self.seconds[place] = first
                .get(&test.id)
                .into_iter()
                .flatten()
                .fold(self.seconds[place], |most, case| most.max(case.seconds));
            whole.inspect(|result| self.native_names[place].clone_from(&result.native_name));
        }
        Ok(Some(Baseline { suite, total, plain_seconds: plain.seconds }))
    }

    /// Adds gaps for tests that were parsed but not run, or run but not parsed, and for files that did not load.
    fn reconcile(&mut self) {
        let index = self.index;
        let run = self.whole_run();
        let reported = by_definition(&run);
        let is_missed = |id: &&TestId| !reported.contains_key(*id) && !fails_to_load(&run, &id.file);
        let parsed = index.tests().iter().filter(|test| !test.skipped).map(|test| &test.id);
        let unreported: BTreeSet<&TestId> = parsed.filter(is_missed).collect();
        let unparsed: BTreeSet<&TestId> = reported.keys().filter(|id| index.test(id).is_none()).collect();
        if let Some(first) = unreported.first() {
            self.gaps.push(CuratorGap::UnreportedTests { first, count: unreported.len() }.into());
        }
        if let Some(first) = unparsed.first() {
            self.gaps.push(CuratorGap::UnparsedTests { first, count: unparsed.len() }.into());
        }
        for load in &run.load_failures {
            self.gaps.push(CuratorGap::Unloadable { scope: &load.scope, failure: &load.failure.message }.into());
        }
        if let Some(cause) = &run.cut_short {
            self.gaps.push(CuratorGap::CutShort { cause }.into());
        }
    }

    fn suites(&self) -> impl Iterator<Item = &SuiteRun> + Clone {
        self.baselines.iter().flatten().map(|baseline| &baseline.suite)
    }

    pub fn whole_run(&self) -> TestRun {
        TestRun::whole(self.suites().map(|suite| &suite.run))
    }

    /// The time of one run of all units. On a busy machine the run with coverage may be faster, so the lower time
    /// counts.
    pub fn plain_seconds(&self) -> f64 {
        self.baselines.iter().flatten().map(|baseline| baseline.plain_seconds.min(baseline.suite.seconds)).sum()
    }

    pub fn baseline_of(&self, test: usize) -> Option<&Baseline> {
        self.baselines[self.units[test]?].as_ref()
    }

    pub fn is_measured(&self, test: usize) -> bool {
        self.baseline_of(test).is_some_and(|baseline| baseline.total.is_some())
    }

    pub fn footprint(&self, test: usize) -> Option<&Footprint> {
        self.map.of(&self.index.tests()[test].id)
    }

    /// All tests, in the order of the index.
    pub fn runnable_tests(&self) -> Vec<RunnableTest<'_>> {
        let mut runnable = Vec::new();
        for (place, test) in self.index.tests().iter().enumerate() {
            let seconds = self.baseline_of(place).map(|baseline| baseline.plain_seconds.max(baseline.suite.seconds));
            runnable.push(RunnableTest {
                chosen: Chosen { id: &test.id, native_name: &self.native_names[place] },
                unit: self.units[place],
                suite_seconds: seconds.unwrap_or(0.0),
                seconds: self.seconds[place],
            });
        }
        runnable
    }

    pub fn is_production(&self, path: &RepoPath) -> bool {
        self.index.file(path.as_str()).is_some_and(|file| !self.index.is_test_code(file))
    }

    pub fn production_lines(&self, footprint: &Footprint) -> usize {
        footprint.files.iter().filter(|(path, _)| self.is_production(path)).map(|(_, ran)| ran.lines.len()).sum()
    }

    pub fn figures(&self) -> SuiteStats {
        self.figures_of(self.baselines.iter().flatten().map(|baseline| (&baseline.suite, baseline.total.as_ref())))
    }

    pub fn figures_of<'s>(&self, units: impl Iterator<Item = (&'s SuiteRun, Option<&'s Footprint>)>) -> SuiteStats {
        let mut figures = SuiteStats::default();
        let mut covered = None;
        for (suite, total) in units {
            figures.tests += cases(&suite.run).count();
            figures.passed += cases(&suite.run).filter(|case| case.outcome == Outcome::Passed).count();
            figures.seconds += suite.seconds;
            total.inspect(|total| covered.get_or_insert_with(Footprint::default).add(total));
        }
        SuiteStats { covered_lines: covered.map(|covered| self.production_lines(&covered)), ..figures }
    }

    pub fn executable_lines(&self) -> usize {
        self.map.executable.iter().filter(|(path, _)| self.is_production(path)).map(|(_, lines)| lines.len()).sum()
    }

    pub fn flaky(&self) -> Vec<TestId> {
        let tests = self.index.tests().iter().zip(&self.statuses);
        tests.filter(|(_, status)| **status == TestStatus::Flaky).map(|(test, _)| test.id.clone()).collect()
    }

    pub fn untested(&self) -> Vec<RepoPath> {
        let run: BTreeSet<&RepoPath> =
            self.map.tests.values().chain([&self.map.shared]).flat_map(|at| at.files.keys()).collect();
        let has_unrun_code =
            |path: &RepoPath, lines: usize| lines > self.map.at_import.lines(path).map_or(0, |ran| ran.len());
        let files = self.map.executable.iter().filter(|(path, lines)| has_unrun_code(path, lines.len()));
        files.map(|(path, _)| path).filter(|path| self.is_production(path) && !run.contains(path)).cloned().collect()
    }
}

/// The results, without parent tests that only summarise their subtests.
pub fn cases(run: &TestRun) -> impl Iterator<Item = &TestResult> {
    let with_cases = run.results.iter().filter(|result| result.id.case.is_some());
    let parents: BTreeSet<TestId> = with_cases.map(|result| result.id.definition()).collect();
    run.results.iter().filter(move |result| !parents.contains(&result.id))
}

fn status(cases: &[&TestResult]) -> TestStatus {
    if cases.iter().any(|case| case.passed_on_retry) {
        TestStatus::Flaky
    } else if cases.iter().any(|case| case.outcome.is_failure()) {
        TestStatus::Failing
    } else if cases.iter().all(|case| case.outcome == Outcome::Passed) {
        TestStatus::Passing
    } else {
        TestStatus::NotRun
    }
}
