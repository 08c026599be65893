use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::coverage::LineHits;

/// The name of the placeholder test for a file or package that has no known tests.
pub(super) const LOADING: &str = "(loading)";

/// One run of one unit's tests, matched to the parsed tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SuiteRun {
    pub run: TestRun,
    pub seconds: f64,
    /// How the runner ended and what it printed last, if its exit status was not 0.
    pub complaint: Option<String>,
    /// The longest time without progress. A later run is judged against it.
    pub longest_stall: Duration,
    /// The tests that hung or killed the runner. If there are any, the others ran in several parts.
    pub stopped: Vec<StoppedTest>,
    /// How a first attempt crashed, if the crash did not happen again.
    pub unreproduced_crash: Option<String>,
    /// The lines that it was asked to record, or why it could not.
    #[serde(skip)]
    pub lines: Option<Result<LineHits, String>>,
}

/// A test that hung or killed its runner. Its result is a failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoppedTest {
    /// Its definition.
    pub id: TestId,
    /// How long it may go without progress when it runs again.
    pub stall_limit: Option<Duration>,
    /// It hung in the suite and then alone. Every further try on this commit would use up the whole time limit.
    pub has_hung_twice: bool,
}

/// One test, or one case of it, on one commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub id: TestId,
    pub native_name: String,
    pub line: u32,
    pub outcome: Outcome,
    pub failure: Option<Arc<Failure>>,
    /// The file or package that failed to load, and so kept it from running.
    pub unloaded: Option<RepoPath>,
    pub passed_on_retry: bool,
    /// Whether its id can be expected in the next run.
    pub has_stable_id: bool,
    /// Its index among the results with the same id.
    occurrence: usize,
    /// The index of this result among all results of the same test definition, and the number of those results.
    place: (usize, usize),
}

impl Instance {
    /// Whether it is only a placeholder for a file or package that failed to load.
    pub fn is_placeholder(&self) -> bool {
        self.unloaded.is_some() && self.id.name == LOADING
    }

    /// The id and native name that select this test for a rerun. If the id of its case may change between runs, this
    /// selects the whole test definition instead.
    pub fn selector(&self) -> (TestId, &str) {
        let is_exact = self.has_stable_id || self.id.case.is_none();
        if is_exact { (self.id.clone(), &self.native_name) } else { (self.id.definition(), "") }
    }

    /// A test that the run did not report.
    pub(super) fn unreported(id: TestId, line: u32, outcome: Outcome) -> Self {
        Self {
            id,
            native_name: String::new(),
            line,
            outcome,
            failure: None,
            unloaded: None,
            passed_on_retry: false,
            has_stable_id: false,
            occurrence: 0,
            place: (0, 0),
        }
    }
}

/// The results of a run by their definitions.
pub(super) struct Definitions<'a> {
    run: &'a TestRun,
    cases: FxHashMap<(&'a RepoPath, &'a [String], &'a str), Vec<&'a TestResult>>,
}

impl<'a> Definitions<'a> {
    pub fn of(run: &'a TestRun) -> Self {
        let mut cases: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for result in &run.results {
            cases
                .entry((&result.id.file, result.id.groups.as_slice(), result.id.name.as_str()))
                .or_default()
                .push(result);
        }
        Self { run, cases }
    }

    /// Each definition with its cases, sorted.
    pub fn instances(&self) -> std::collections::BTreeMap<TestId, Vec<Instance>> {
        let of_cases = |cases: &Vec<&TestResult>| {
            let mut seen: FxHashMap<&Option<String>, usize> = FxHashMap::default();
            let instances = cases.iter().enumerate().map(|(place, result)| Instance {
                native_name: result.native_name.clone(),
                failure: result.failure.clone().map(Arc::new),
                passed_on_retry: result.passed_on_retry,
                occurrence: *seen.entry(&result.id.case).and_modify(|count| *count += 1).or_default(),
                place: (place, cases.len()),
                ..Instance::unreported(result.id.clone(), result.line.unwrap_or(1), result.outcome)
            });
            (cases[0].id.definition(), instances.collect())
        };
        self.cases.values().map(of_cases).collect()
    }

    /// This run's outcome for a test from an earlier run of the same commit. If its id is missing, its parent's outcome
    /// is used.
    pub fn outcome_of(&self, test: &Instance) -> Option<Outcome> {
        let is_unloaded = || load_failure_over(self.run, &test.id.file).is_some() && self.cases_of(test).is_none();
        self.result_of(test).map(|result| result.outcome).or_else(|| is_unloaded().then_some(Outcome::Errored))
    }

    pub fn result_of(&self, test: &Instance) -> Option<&'a TestResult> {
        let cases = self.cases_of(test)?;
        let same = cases.iter().filter(|result| result.id.case == test.id.case).nth(test.occurrence);
        let in_its_place = || cases.get(test.place.0).filter(|_| cases.len() == test.place.1);
        let worst = || cases.iter().max_by_key(|at| (at.outcome.is_failure(), at.outcome == Outcome::Passed));
        if test.has_stable_id { same } else { same.or_else(in_its_place).or_else(worst) }.copied()
    }

    fn cases_of<'s>(&'s self, test: &'s Instance) -> Option<&'s Vec<&'a TestResult>> {
        let cases: &FxHashMap<(&'s RepoPath, &'s [String], &'s str), _> = &self.cases;
        cases.get(&(&test.id.file, test.id.groups.as_slice(), test.id.name.as_str()))
    }
}

/// The narrowest load failure whose scope includes this file.
pub(super) fn load_failure_over<'a>(run: &'a TestRun, file: &RepoPath) -> Option<&'a LoadFailure> {
    let over = run.load_failures.iter().filter(|failure| file.is_under(failure.scope.as_str()));
    over.max_by_key(|failure| failure.scope.as_str().len())
}
