//! Runs tests against mutants, within a time budget. Results are cached, so an interrupted job can resume.

mod batch;

use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::batch::{Batch, BatchMutant, Proof, Record};
use super::Mutation;
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{Cache, CacheKey, RepoPath};
use crate::engine::runs::{Budget, ObstacleKind, PatchedCheckout, RunError, Setup, by_definition, fails_to_load};
use crate::engine::syntax::layout::FileId;
use crate::engine::tools::Chosen;

/// The version in the cache keys. Increase it whenever the result of the same run would be interpreted differently.
const VERSION: u32 = 3;
/// A mutant's run times out after this many times the whole suite's time, plus the margin.
const TIMEOUT_FACTOR: f64 = 3.0;
const TIMEOUT_MARGIN_SECONDS: f64 = 8.0;

/// The result of running one test against one mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MutantResult {
    Survived,
    Killed,
    /// The runner's time-out or Sprag's own was reached.
    TimedOut,
    /// The mutant does not build or load, which says nothing about the test.
    Unviable,
}

impl MutantResult {
    pub fn is_kill(self) -> bool {
        matches!(self, Self::Killed | Self::TimedOut)
    }
}

/// A mutation of one file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Mutant {
    pub file: FileId,
    pub mutation: Mutation,
}

/// A test that mutants can be run against.
pub struct RunnableTest<'a> {
    pub chosen: Chosen<'a>,
    /// Its position among the checkout's units. `None` if it has no runner.
    pub unit: Option<usize>,
    /// The time of one run of that unit's whole suite, from which the time-out is derived.
    pub suite_seconds: f64,
    /// The time of its slowest case.
    pub seconds: f64,
}

pub enum MutantError {
    NotUtf8(RepoPath),
    OutOfTime,
    Run(RunError),
}

impl From<RunError> for MutantError {
    fn from(error: RunError) -> Self {
        Self::Run(error)
    }
}

/// What a test covers and opens when it runs alone.
#[derive(Clone, Serialize, Deserialize)]
pub struct IsolatedCoverage {
    pub lines: Vec<(RepoPath, Lines)>,
    pub opened: Vec<RepoPath>,
}

/// Its methods take tests by their positions in `tests`.
pub struct MutantRunner<'a> {
    patched: &'a PatchedCheckout<'a>,
    tests: Vec<RunnableTest<'a>>,
    setup: &'a Setup,
    cache: &'a dyn Cache,
    whole_budget: Budget,
    /// Without the time that is reserved.
    budget: Budget,
    alone: FxHashMap<usize, Option<IsolatedCoverage>>,
    passed_in_fork: FxHashSet<usize>,
}

impl<'a> MutantRunner<'a> {
    pub fn new(
        patched: &'a PatchedCheckout,
        tests: Vec<RunnableTest<'a>>,
        setup: &'a Setup,
        cache: &'a dyn Cache,
        budget: Budget,
    ) -> Self {
        Self {
            patched,
            tests,
            setup,
            cache,
            whole_budget: budget,
            budget,
            alone: FxHashMap::default(),
            passed_in_fork: FxHashSet::default(),
        }
    }

    pub fn reserve_time(&mut self, share: f64) {
        self.budget = self.whole_budget.less(self.whole_budget.left().mul_f64(share));
    }

    /// Runs the test alone on the unchanged code. Returns `None` if it does not pass.
    pub fn alone(&mut self, test: usize) -> Result<Option<IsolatedCoverage>, MutantError> {
        if !self.alone.contains_key(&test) {
            let alone = self.cached(None, &[test], |unit, chosen| {
                let Ok((suite, map)) = self.patched.measure(unit, Some(chosen))? else { return Ok(None) };
                let mut ran = map.shared.clone();
                map.of(chosen[0].id).inspect(|own| ran.add(own));
                let lines = ran.files.into_iter().map(|(path, ran)| (path, ran.lines.clone())).collect();
                let passes = results_of(&suite.run, chosen) == [Some(MutantResult::Survived)];
                Ok(passes.then(|| IsolatedCoverage { lines, opened: ran.opened.into_iter().collect() }))
            })?;
            self.alone.insert(test, alone.flatten());
        }
        Ok(self.alone[&test].clone())
    }

    /// Whether the test passes quickly on the unchanged code. If so, a busy machine cannot explain its time-out on a
    /// mutant.
    pub fn is_quick(&self, test: usize) -> Result<bool, MutantError> {
        let Some(unit) = self.tests[test].unit else { return Ok(false) };
        let (suite, took) =
            self.run_within_budget(test, || self.patched.run_unit(unit, Some(&[self.tests[test].chosen])))?;
        let is_brief = |case: &TestResult| case.outcome == Outcome::Passed && case.seconds < 0.1;
        let passes = suite.is_ok_and(|suite| {
            by_definition(&suite.run)
                .get(self.tests[test].chosen.id)
                .is_some_and(|cases| cases.iter().copied().all(is_brief))
        });
        Ok(passes && took < self.timeout(test) / 4)
    }

    /// Runs the tests against a mutant of `source`, the file's text. Tests without a result are left out. A repeat is
    /// cached separately from the first run.
    pub fn run_mutant(
        &self,
        mutant: &Mutant,
        source: &str,
        tests: &[usize],
        is_repeat: bool,
    ) -> Result<Vec<(usize, MutantResult)>, MutantError> {
        let path = self.patched.index().path(mutant.file);
        let text = Some(mutant.mutation.edit.made_in(source));
        let edit = self.patched.edit(path, text).ok_or_else(|| MutantError::NotUtf8(path.clone()))?;
        let answers = self.cached(Some((mutant, is_repeat)), tests, |unit, chosen| {
            Ok(match self.patched.with_edits(&[edit], || self.patched.run_unit(unit, Some(chosen)))? {
                Ok(suite) => results_of(&suite.run, chosen),
                Err(_) if chosen.len() > 1 => Vec::new(),
                Err(obstacle) if obstacle.kind == ObstacleKind::TimedOut => vec![Some(MutantResult::TimedOut)],
                // The test ran out of memory, or crashed the runner.
                Err(obstacle) => vec![(obstacle.kind == ObstacleKind::OverLimit).then_some(MutantResult::Killed)],
            })
        })?;
        Ok(tests.iter().zip(answers.unwrap_or_default()).filter_map(|(&test, answer)| Some((test, answer?))).collect())
    }

    /// Returns the cached result, or runs `work` and caches it. `None` if the tests have no runner.
    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        mutant: Option<(&Mutant, bool)>,
        tests: &[usize],
        work: impl FnOnce(usize, &[Chosen]) -> Result<T, RunError>,
    ) -> Result<Option<T>, MutantError> {
        let Some(unit) = self.tests[tests[0]].unit else { return Ok(None) };
        let chosen: Vec<Chosen> = tests.iter().map(|&test| self.tests[test].chosen).collect();
        let commit = self.patched.index().snapshot().commit();
        let ids = Vec::from_iter(chosen.iter().map(|test| test.id));
        let mutation = mutant.map(|(mutant, is_repeat)| {
            (mutant.file, &mutant.mutation.edit.bytes, &mutant.mutation.edit.text, is_repeat)
        });
        let key = CacheKey::new("faults", &(VERSION, commit, self.setup, mutation, ids));
        if let Some(known) = self.cache.load(&key) {
            return Ok(Some(known));
        }
        let (outcome, took) = self.run_within_budget(tests[0], || work(unit, &chosen))?;
        // A busy machine may cause a time-out, so it is not cached. A mutant's first run is an exception, since its
        // time-out counts only if a repeat confirms it.
        if mutant.is_some_and(|(_, is_repeat)| !is_repeat) || took < self.timeout(tests[0]) {
            self.cache.save(&key, &outcome);
        }
        Ok(Some(outcome))
    }

    fn timeout(&self, test: usize) -> Duration {
        Duration::from_secs_f64(self.tests[test].suite_seconds * TIMEOUT_FACTOR + TIMEOUT_MARGIN_SECONDS)
    }

    /// Does one run and returns its duration. A run that the budget cuts short has no result.
    fn run_within_budget<T>(
        &self,
        test: usize,
        run: impl FnOnce() -> Result<T, RunError>,
    ) -> Result<(T, Duration), MutantError> {
        let started = Instant::now();
        let left = self.budget.left();
        if left.is_zero() {
            return Err(MutantError::OutOfTime);
        }
        self.patched.checkout.limit_runs(Some(self.timeout(test).min(left)));
        let outcome = run();
        self.patched.checkout.limit_runs(None);
        let outcome = outcome?;
        let took = started.elapsed();
        if took < left { Ok((outcome, took)) } else { Err(MutantError::OutOfTime) }
    }
}

/// Whether the runner's own time limit failed the test.
pub fn is_time_out(case: &TestResult) -> bool {
    let message = case.failure.as_ref().map(|failure| failure.message.to_lowercase()).unwrap_or_default();
    ["timeout", "timed out", "deadline exceeded"].iter().any(|sign| message.contains(sign))
}

fn results_of(run: &TestRun, chosen: &[Chosen]) -> Vec<Option<MutantResult>> {
    let results = by_definition(run);
    let result = |test: &Chosen| {
        let Some(cases) = results.get(test.id) else {
            return (fails_to_load(run, &test.id.file) && run.results.is_empty()).then_some(MutantResult::Unviable);
        };
        let failures = || cases.iter().filter(|case| case.outcome.is_failure());
        Some(match failures().next() {
            None => MutantResult::Survived,
            Some(_) if failures().all(|case| is_time_out(case)) => MutantResult::TimedOut,
            Some(_) => MutantResult::Killed,
        })
    };
    chosen.iter().map(result).collect()
}
