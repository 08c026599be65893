//! The runs of a proof, within the time budget. Each result is cached, so an interrupted pass goes on where it ended.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Seed;
use crate::engine::curator::evidence::Evidence;
use crate::engine::curator::library::Library;
use crate::engine::curator::pass::survey::{Survey, by_definition, fails_to_load};
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{Cache, CacheKey, RepoPath};
use crate::engine::runs::{Budget, ObstacleKind, PatchedCheckout, RunError, Setup};
use crate::engine::tools::Chosen;

/// Raise this whenever the same run would be read differently.
const VERSION: u32 = 2;
/// A run with a fault is stopped after so many times the whole suite's time, and this much more.
const PATIENCE: (f64, f64) = (3.0, 8.0);

/// What one test made of one fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Response {
    Missed,
    Caught,
    /// It ran into a time-out, the runner's or the pass's.
    Hung,
    /// The code did not build or load, which every test notices alike.
    Void,
}

impl Response {
    pub fn notices(self) -> bool {
        matches!(self, Self::Caught | Self::Hung)
    }
}

/// Why a proof ends without its evidence.
pub enum Halt {
    Disproven(Evidence),
    OutOfTime,
    Error(RunError),
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Self::Error(error)
    }
}

/// What a test touches when no other has run before it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Alone {
    pub lines: Vec<(RepoPath, Lines)>,
    pub opened: Vec<RepoPath>,
}

pub struct Seeder<'a> {
    library: &'a Library<'a>,
    rig: &'a PatchedCheckout<'a>,
    survey: &'a Survey<'a>,
    setup: &'a Setup,
    cache: &'a dyn Cache,
    budget: Budget,
    alone: FxHashMap<usize, Option<Alone>>,
}

impl<'a> Seeder<'a> {
    pub fn new(
        library: &'a Library,
        rig: &'a PatchedCheckout,
        survey: &'a Survey,
        setup: &'a Setup,
        cache: &'a dyn Cache,
        budget: Budget,
    ) -> Self {
        Self { library, rig, survey, setup, cache, budget, alone: FxHashMap::default() }
    }

    /// Without a fault. `None` if the test then does not pass.
    pub(super) fn alone(&mut self, test: usize) -> Result<Option<Alone>, Halt> {
        if !self.alone.contains_key(&test) {
            let alone = self.remembered(None, &[test], |unit, chosen| {
                let Ok((suite, map)) = self.rig.measure(unit, Some(chosen))? else { return Ok(None) };
                let mut ran = map.shared.clone();
                map.of(chosen[0].id).inspect(|own| ran.add(own));
                let lines = ran.files.into_iter().map(|(path, ran)| (path, ran.lines.clone())).collect();
                let passes = responses(&suite.run, chosen) == [Some(Response::Missed)];
                Ok(passes.then(|| Alone { lines, opened: ran.opened.into_iter().collect() }))
            })?;
            self.alone.insert(test, alone.flatten());
        }
        Ok(self.alone[&test].clone())
    }

    /// Whether the test passes at once without a fault, so that a busy machine cannot explain its time-out with one.
    pub(super) fn is_quick(&self, test: usize) -> Result<bool, Halt> {
        let Some(unit) = self.survey.units[test] else { return Ok(false) };
        let (suite, took) = self.in_time(test, || self.rig.run_unit(unit, Some(&[self.survey.chosen(test)])))?;
        let is_brief = |case: &TestResult| case.outcome == Outcome::Passed && case.seconds < 0.1;
        let passes = suite.is_ok_and(|suite| {
            by_definition(&suite.run)
                .get(self.survey.chosen(test).id)
                .is_some_and(|cases| cases.iter().copied().all(is_brief))
        });
        Ok(passes && took < self.patience(test) / 4)
    }

    /// A test for which the run gives no answer is left out. A repeat is never answered by the first run.
    pub(super) fn seed(&self, seed: &Seed, tests: &[usize], is_repeat: bool) -> Result<Vec<(usize, Response)>, Halt> {
        let path = self.library.index.path(seed.file);
        let text = self.library.open(seed.file).map(|parsed| seed.fault.edit.made_in(&parsed.suite.tree.text));
        let edit = self.rig.edit(path, text).ok_or_else(|| Halt::Disproven(Evidence::NotUtf8(path.clone())))?;
        let answers = self.remembered(Some((seed, is_repeat)), tests, |unit, chosen| {
            Ok(match self.rig.with_edits(&[edit], || self.rig.run_unit(unit, Some(chosen)))? {
                Ok(suite) => responses(&suite.run, chosen),
                Err(_) if chosen.len() > 1 => Vec::new(),
                Err(obstacle) if obstacle.kind == ObstacleKind::TimedOut => vec![Some(Response::Hung)],
                // The test ran out of memory, or took the runner down.
                Err(obstacle) => vec![(obstacle.kind == ObstacleKind::OverLimit).then_some(Response::Caught)],
            })
        })?;
        Ok(tests.iter().zip(answers.unwrap_or_default()).filter_map(|(&test, answer)| Some((test, answer?))).collect())
    }

    /// `None` if the tests have no runner.
    fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        seed: Option<(&Seed, bool)>,
        tests: &[usize],
        work: impl FnOnce(usize, &[Chosen]) -> Result<T, RunError>,
    ) -> Result<Option<T>, Halt> {
        let Some(unit) = self.survey.units[tests[0]] else { return Ok(None) };
        let chosen: Vec<Chosen> = tests.iter().map(|&test| self.survey.chosen(test)).collect();
        let (commit, ids) = (self.library.index.snapshot().commit(), Vec::from_iter(chosen.iter().map(|test| test.id)));
        let fault = seed.map(|(seed, is_repeat)| (seed.file, &seed.fault.edit.bytes, &seed.fault.edit.text, is_repeat));
        let key = CacheKey::new("faults", &(VERSION, commit, self.setup, fault, ids));
        if let Some(known) = self.cache.load(&key) {
            return Ok(Some(known));
        }
        let (outcome, took) = self.in_time(tests[0], || work(unit, &chosen))?;
        // A busy machine may be to blame for a time-out. The first with a fault is kept, since only a repeat counts.
        if seed.is_some_and(|(_, is_repeat)| !is_repeat) || took < self.patience(tests[0]) {
            self.cache.save(&key, &outcome);
        }
        Ok(Some(outcome))
    }

    fn patience(&self, test: usize) -> Duration {
        let seconds =
            self.survey.baseline_of(test).map_or(0.0, |baseline| baseline.plain_seconds.max(baseline.suite.seconds));
        Duration::from_secs_f64(seconds * PATIENCE.0 + PATIENCE.1)
    }

    /// Does one run, and says how long it took. One that the end of the budget cuts short has no result.
    fn in_time<T>(&self, test: usize, run: impl FnOnce() -> Result<T, RunError>) -> Result<(T, Duration), Halt> {
        let (started, left) = (Instant::now(), self.budget.left());
        if left.is_zero() {
            return Err(Halt::OutOfTime);
        }
        self.rig.checkout.limit_runs(Some(self.patience(test).min(left)));
        let outcome = run();
        self.rig.checkout.limit_runs(None);
        Some((outcome?, started.elapsed())).filter(|(_, took)| *took < left).ok_or(Halt::OutOfTime)
    }
}

fn responses(run: &TestRun, chosen: &[Chosen]) -> Vec<Option<Response>> {
    let results = by_definition(run);
    let is_time_out = |case: &&&TestResult| {
        let message = case.failure.as_ref().map(|failure| failure.message.to_lowercase()).unwrap_or_default();
        ["timeout", "timed out", "deadline exceeded"].iter().any(|sign| message.contains(sign))
    };
    let response = |test: &Chosen| {
        let Some(cases) = results.get(test.id) else {
            return (fails_to_load(run, &test.id.file) && run.results.is_empty()).then_some(Response::Void);
        };
        let failures = || cases.iter().filter(|case| case.outcome.is_failure());
        Some(match failures().next() {
            None => Response::Missed,
            Some(_) if failures().all(|case| is_time_out(&case)) => Response::Hung,
            Some(_) => Response::Caught,
        })
    };
    chosen.iter().map(response).collect()
}
