//! The runs of a proof, within the time budget. Each result is cached, so an interrupted pass goes on where it ended.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Seed;
use crate::engine::curator::library::Library;
use crate::engine::curator::pass::Brief;
use crate::engine::curator::pass::rig::Rig;
use crate::engine::curator::pass::survey::{Survey, by_definition, fails_to_load};
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::model::{Cache, CacheKey, RepoPath};
use crate::engine::runs::{ObstacleKind, RunError};
use crate::engine::tools::Chosen;

/// Raise this whenever the same run would be read differently.
const VERSION: u32 = 1;
const RUNS_IN_BUDGET: f64 = 400.0;
const LONGEST_BUDGET: Duration = Duration::from_secs(3 * 3600);
/// A run with a fault is stopped after so many times the whole suite's time, and this much more.
const PATIENCE: (f64, f64) = (3.0, 30.0);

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

pub enum Halt {
    Disproven(String),
    OutOfTime,
    Error(RunError),
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Self::Error(error)
    }
}

pub type Covered = Vec<(RepoPath, Lines)>;

pub struct Seeder<'a> {
    library: &'a Library<'a>,
    rig: &'a Rig<'a>,
    survey: &'a Survey<'a>,
    brief: &'a Brief<'a>,
    cache: &'a dyn Cache,
    left: Duration,
    alone: FxHashMap<usize, Option<Covered>>,
}

impl<'a> Seeder<'a> {
    pub fn new(library: &'a Library, rig: &'a Rig, survey: &'a Survey, brief: &'a Brief, cache: &'a dyn Cache) -> Self {
        let seconds: f64 = survey.baselines.iter().flatten().map(|baseline| baseline.plain_seconds).sum();
        let left = brief.budget.unwrap_or(Duration::from_secs_f64(seconds * RUNS_IN_BUDGET).min(LONGEST_BUDGET));
        Self { library, rig, survey, brief, cache, left, alone: FxHashMap::default() }
    }

    /// What the test covers when it is run alone, without a fault. `None` if it then does not pass.
    pub fn alone(&mut self, test: usize) -> Result<Option<Covered>, Halt> {
        if !self.alone.contains_key(&test) {
            let covered = self.remembered(None, &[test], |this, unit, chosen| {
                let Ok((suite, map)) = this.rig.measure(unit, Some(chosen))? else { return Ok(None) };
                let mut ran = map.shared.clone();
                map.of(chosen[0].id).inspect(|own| ran.add(own));
                let covered: Covered = ran.files.into_iter().map(|(path, ran)| (path, ran.lines.clone())).collect();
                Ok(Some(covered).filter(|_| responses(&suite.run, chosen) == [Some(Response::Missed)]))
            })?;
            self.alone.insert(test, covered.flatten());
        }
        Ok(self.alone[&test].clone())
    }

    /// Whether the test passes at once without a fault, so that a busy machine cannot explain its time-out with one.
    pub fn is_quick(&mut self, test: usize) -> Result<bool, Halt> {
        let (started, limit) = (Instant::now(), self.patience(test));
        let Some(unit) = self.survey.units[test] else { return Ok(false) };
        let suite = self.within_budget(test, |this| this.rig.run(unit, Some(&[this.survey.chosen(test)])))?;
        let is_brief = |case: &TestResult| case.outcome == Outcome::Passed && case.seconds < 0.1;
        let passes = suite.is_ok_and(|suite| suite.run.results.iter().any(is_brief) && !suite.run.has_failures());
        Ok(passes && started.elapsed() < limit / 4)
    }

    /// A test for which the run gives no answer is left out.
    pub fn seed(&mut self, seed: &Seed, tests: &[usize]) -> Result<Vec<(usize, Response)>, Halt> {
        let path = self.library.index.path(seed.file);
        let text = self.library.open(seed.file).map(|parsed| seed.fault.seeded_in(&parsed.suite.tree.text));
        let edit = self
            .rig
            .edit(path, text)
            .ok_or_else(|| Halt::Disproven(format!("`{path}` is not UTF-8, so no fault can be seeded into it.")))?;
        let answers = self.remembered(Some(seed), tests, |this, unit, chosen| {
            this.rig.checkout.limit_runs(Some(this.patience(tests[0])));
            let outcome = this.rig.with_edits(&[edit], || this.rig.run(unit, Some(chosen)));
            this.rig.checkout.limit_runs(None);
            Ok(match outcome? {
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
        &mut self,
        seed: Option<&Seed>,
        tests: &[usize],
        work: impl FnOnce(&Self, usize, &[Chosen]) -> Result<T, RunError>,
    ) -> Result<Option<T>, Halt> {
        let Some(unit) = self.survey.units[tests[0]] else { return Ok(None) };
        let (index, survey) = (self.library.index, self.survey);
        let fault = seed.map(|seed| (seed.file, &seed.fault.bytes, &seed.fault.text));
        let key = CacheKey::new("faults", &(VERSION, index.snapshot().commit(), &self.brief.setup, fault, tests));
        if let Some(known) = self.cache.load(&key) {
            return Ok(Some(known));
        }
        let chosen: Vec<Chosen> = tests.iter().map(|&test| survey.chosen(test)).collect();
        let started = Instant::now();
        let outcome = self.within_budget(tests[0], |this| work(this, unit, &chosen))?;
        // A busy machine may be to blame for a time-out, so it is tried again next time.
        if started.elapsed() < self.patience(tests[0]) {
            self.cache.save(&key, &outcome);
        }
        Ok(Some(outcome))
    }

    fn patience(&self, test: usize) -> Duration {
        let seconds =
            self.survey.baseline_of(test).map_or(0.0, |baseline| baseline.plain_seconds.max(baseline.suite.seconds));
        Duration::from_secs_f64(seconds * PATIENCE.0 + PATIENCE.1)
    }

    fn within_budget<T>(&mut self, test: usize, work: impl FnOnce(&Self) -> Result<T, RunError>) -> Result<T, Halt> {
        // A run is begun only if a whole run of the suite would still fit.
        if self.left.as_secs_f64() <= self.survey.baseline_of(test).map_or(0.0, |baseline| baseline.plain_seconds) {
            return Err(Halt::OutOfTime);
        }
        let started = Instant::now();
        let outcome = work(self);
        self.left = self.left.saturating_sub(started.elapsed());
        Ok(outcome?)
    }
}

fn responses(run: &TestRun, chosen: &[Chosen]) -> Vec<Option<Response>> {
    let results = by_definition(run);
    let is_time_out = |case: &&&TestResult| {
        let message = case.failure.as_ref().map(|failure| failure.message.to_lowercase()).unwrap_or_default();
        ["exceeded timeout", "timeout of", "timed out", "timeout >", "timeout ("]
            .iter()
            .any(|sign| message.contains(sign))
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
