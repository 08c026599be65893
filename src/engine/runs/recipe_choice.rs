//! Decides on the base whether the workflow's recipe or detection is used, by running the tests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Attempt, Checkout, ObstacleKind, RunContext, RunError, SuiteRun, Unit};
use crate::engine::index::Index;
use crate::engine::model::CacheKey;
use crate::engine::model::test_run::Outcome;
use crate::engine::plan::Sources;
use crate::engine::tools::executor::Trust;
use crate::engine::tools::{RunMode, Runner, quoted_error};
use crate::engine::wording::WorkflowProblem;

/// Results of the trial runs for choosing a recipe that are too poor to cache, such as a timeout. They are kept in
/// memory so that the same job does not repeat those runs.
#[derive(Clone, Default)]
pub(super) struct TrialRuns(Arc<Mutex<HashMap<CacheKey, Attempt<SuiteRun>>>>);

impl TrialRuns {
    fn lock(&self) -> MutexGuard<'_, HashMap<CacheKey, Attempt<SuiteRun>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Choice {
    pub sources: Sources,
    /// The first thing that went wrong with the workflow's steps.
    pub workflow_problem: Option<WorkflowProblem>,
}

fn problem_of(result: &Attempt<SuiteRun>) -> Option<WorkflowProblem> {
    let run = match result {
        Ok(suite) => &suite.run,
        Err(obstacle) => return Some(WorkflowProblem::NoRun { cause: obstacle.cause.clone() }),
    };
    let of_tests = run.results.iter().filter(|test| test.outcome.is_failure()).filter_map(|test| test.failure.as_ref());
    let first = run.load_failures.iter().map(|it| &it.failure).chain(of_tests).next()?;
    Some(WorkflowProblem::TestsFail { quote: quoted_error(&first.message) })
}

/// How some of the base's tests fared under one recipe. A greater score is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    passed: usize,
    /// Every package ran, and at least nine tests in ten passed.
    works: bool,
}

impl Score {
    fn of(result: &Attempt<SuiteRun>) -> Self {
        let Ok(suite) = result else { return Self { passed: 0, works: false } };
        let (passed, failed) = passed_and_failed(suite);
        // A package of a monorepo may have a test script and no tests.
        let has_no_tests = suite.run.results.is_empty() && suite.complaint.is_none();
        let works = (passed > 0 || has_no_tests) && passed >= 9 * failed && suite.run.load_failures.is_empty();
        Self { passed, works }
    }

    fn total(scores: impl IntoIterator<Item = Self>) -> Self {
        let add = |all: Self, one: Self| Self { passed: all.passed + one.passed, works: all.works && one.works };
        scores.into_iter().fold(Self { passed: 0, works: true }, add)
    }
}

fn passed_and_failed(suite: &SuiteRun) -> (usize, usize) {
    let outcomes = || suite.run.results.iter().filter(|test| !test.id.is_step()).map(|test| test.outcome);
    (outcomes().filter(|it| *it == Outcome::Passed).count(), outcomes().filter(|it| it.is_failure()).count())
}

impl RunContext<'_> {
    pub(super) fn try_recipes(&self, index: &Index) -> Result<Sources, RunError> {
        let snapshot = index.snapshot();
        let [workflow, detection] =
            [Sources::Workflows, Sources::ComposeFiles].map(|it| self.with_sources(snapshot, it));
        let [units, detected] = [&workflow, &detection].map(|recipe| recipe.units(snapshot));
        if !units.iter().any(|unit| unit.plan.follows_workflow && unit.runner.is_some()) {
            return Ok(Sources::Workflows);
        }
        let results = Checkout::new(&workflow, index, Trust::Base, "the base").trial_runs(&units)?;
        let of_workflow = Score::total(results.iter().map(|(_, result)| Score::of(result)));
        let mut of_detection = Score { passed: 0, works: false };
        if !of_workflow.works || of_workflow.passed == 0 {
            // Try detection on the broken packages first. The working packages are rerun only if detection improves the
            // broken ones.
            let scores = results.iter().map(|(unit, result)| (*unit, Score::of(result)));
            let (working, broken): (Vec<_>, Vec<_>) = scores.partition(|(_, it)| it.works && it.passed > 0);
            let is_working = |unit: &&Unit| {
                working.iter().any(|(other, _)| other.is_like(unit) && other.package.root == unit.package.root)
            };
            let checkout = Checkout::new(&detection, index, Trust::Base, "the base");
            let total = |results: Vec<TrialResult>| Score::total(results.iter().map(|(_, result)| Score::of(result)));
            let of_broken = total(checkout.trial_runs(detected.iter().filter(|unit| !is_working(unit)))?);
            if of_broken.passed > broken.iter().map(|(_, score)| score.passed).sum() || working.is_empty() {
                of_detection =
                    Score::total([of_broken, total(checkout.trial_runs(detected.iter().filter(is_working))?)]);
            }
        }
        let chosen = if of_detection > of_workflow { Sources::ComposeFiles } else { Sources::Workflows };
        // If no test passed under either recipe, the cause may be temporary, so do not cache the choice.
        if of_workflow.passed + of_detection.passed > 0 {
            let mut broken = results.iter().filter(|(_, result)| !Score::of(result).works);
            let workflow_problem = broken.find_map(|(_, result)| problem_of(result));
            self.cache.save(&self.choice_key(snapshot), &Choice { sources: chosen, workflow_problem });
        }
        Ok(chosen)
    }
}

type TrialResult<'u, 'r> = (&'u Unit<'r>, Attempt<SuiteRun>);

impl Checkout<'_> {
    fn trial_runs<'u, 'r>(
        &self,
        units: impl IntoIterator<Item = &'u Unit<'r>>,
    ) -> Result<Vec<TrialResult<'u, 'r>>, RunError> {
        let tested = units.into_iter().filter_map(|unit| Some((unit, unit.runner?)));
        tested.map(|(unit, runner)| Ok((unit, self.trial_run(unit, runner)?))).collect()
    }

    /// Runs a unit's tests to score a recipe. A package that no workflow tests has the same plan under both recipes, so
    /// the result of its first run is reused.
    fn trial_run(&self, unit: &Unit, runner: &dyn Runner) -> Result<Attempt<SuiteRun>, RunError> {
        let (key, trial_runs) = (self.key(unit, runner, None), &self.run_context.trial_runs);
        if let Some(known) = trial_runs.lock().get(&key) {
            return Ok(known.clone());
        }
        let result = self.run_watched(unit, runner, None, RunMode { runs_steps: true, ..RunMode::default() })?.result;
        let is_usable = |suite: &SuiteRun| {
            let (passed, failed) = passed_and_failed(suite);
            passed > failed + suite.run.load_failures.len() && suite.run.cut_short.is_none()
        };
        if result.as_ref().is_ok_and(is_usable) {
            self.remember(unit, runner, None, &result);
        } else if result.as_ref().err().is_none_or(|obstacle| obstacle.kind == ObstacleKind::TimedOut) {
            trial_runs.lock().insert(key, result.clone());
        }
        Ok(result)
    }

    /// Removes and returns the result of the whole suite, if the suite ran to choose the recipe and the result was not
    /// cached.
    pub fn take_trial_run(&self, unit: &Unit, runner: &dyn Runner) -> Option<Attempt<SuiteRun>> {
        let trial_runs = &self.run_context.trial_runs;
        if trial_runs.lock().is_empty() {
            return None;
        }
        let key = self.key(unit, runner, None);
        trial_runs.lock().remove(&key)
    }
}
