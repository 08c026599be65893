//! The base's results, which are cached so that a change costs one run of each tool.

use super::{Counts, Observed};
use crate::engine::index::Index;
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{
    Attempt, Checkout, Obstacle, Reference, RunContext, RunError, SuiteRun, Unit, run_past_interruptions,
};
use crate::engine::tools::executor::Trust;
use crate::engine::tools::{Checker, Chosen, Finding, RunMode, Runner};

/// The result of recording one commit's baseline.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    pub tests: Counts,
    /// Why tools gave no result.
    pub obstacles: Vec<Obstacle>,
    pub seen: Observed,
}

impl Baseline {
    /// Whether a suite ran and gave usable results.
    pub fn has_run(&self) -> bool {
        !self.tests.is_dead()
    }
}

/// Runs every tool on a commit of the base branch, unless its results are cached, and caches them.
pub fn record_baseline(run_context: &RunContext, index: &Index) -> Result<Baseline, RunError> {
    run_context.choose_recipe(index)?;
    let checkout = Checkout::new(run_context, index, Trust::Base, index.snapshot().commit().short());
    let (units, mut baseline) = (run_context.units(index.snapshot()), Baseline::default());
    for unit in &units {
        for checker in &unit.checkers {
            baseline.obstacles.extend(findings(&checkout, unit, *checker, None)?.err());
        }
    }
    for (unit, runner) in units.iter().filter_map(|unit| Some((unit, unit.runner?))) {
        let cached = checkout.recall(unit, runner, None);
        let is_fresh = cached.is_none();
        let results = cached.map_or_else(|| fresh_tests(&checkout, unit, runner, None, None), Ok)?;
        results.iter().filter(|_| is_fresh).for_each(|suite| baseline.seen.add(suite));
        match results {
            Ok(suite) => baseline.tests += counts(&suite),
            Err(obstacle) => baseline.obstacles.push(obstacle),
        }
    }
    baseline.obstacles.dedup();
    Ok(baseline)
}

/// The base's findings for these files. A cached result may include other files too.
pub(super) fn findings(
    base: &Checkout,
    unit: &Unit,
    checker: &dyn Checker,
    files: Option<&[RepoPath]>,
) -> Result<Attempt<Vec<Finding>>, RunError> {
    if let Some(cached) = base.recall(unit, checker, None).or_else(|| base.recall(unit, checker, Some(files?))) {
        return Ok(cached);
    }
    fresh_findings(base, unit, checker, files)
}

pub(super) fn fresh_findings(
    base: &Checkout,
    unit: &Unit,
    checker: &dyn Checker,
    files: Option<&[RepoPath]>,
) -> Result<Attempt<Vec<Finding>>, RunError> {
    let fresh = base.run_checker(unit, checker, files)?;
    base.remember(unit, checker, files, &fresh);
    Ok(fresh)
}

/// Runs the tests in these files, or all tests. With a reference run, a test that hangs or crashes counts as failed and
/// the rest still run. Unusable results are not cached, since their cause may get fixed.
pub(super) fn fresh_tests(
    checkout: &Checkout,
    unit: &Unit,
    runner: &dyn Runner,
    files: Option<&[RepoPath]>,
    reference: Option<&Reference>,
) -> Result<Attempt<SuiteRun>, RunError> {
    let index = checkout.index();
    let sources = files.into_iter().flatten().filter_map(|file| index.file(file.as_str()));
    let doctests: Vec<_> = sources.flat_map(|file| index.doctests_in(file)).map(|(id, _)| id).collect();
    let of_files = |files: &[RepoPath]| -> Vec<Chosen> {
        let tests = index.tests().iter().map(|test| &test.id).filter(|id| files.binary_search(&id.file).is_ok());
        tests.chain(&doctests).map(|id| Chosen { id, native_name: "" }).collect()
    };
    let fresh = match (files.map(of_files).as_deref(), reference.filter(|_| runner.can_isolate())) {
        (Some([]), _) => Ok(SuiteRun::default()),
        (None, None) if let Some(earlier) = checkout.take_trial_run(unit, runner) => earlier,
        (chosen, Some(reference)) => run_past_interruptions(checkout, unit, runner, chosen, reference)?,
        (chosen, None) => {
            let mode = RunMode { runs_steps: true, ..RunMode::default() };
            checkout.run_watched(unit, runner, chosen, mode)?.result
        }
    };
    if fresh.as_ref().ok().is_none_or(|suite| suite.run.cut_short.is_none() && !counts(suite).is_dead()) {
        checkout.remember(unit, runner, files, &fresh);
    }
    Ok(fresh)
}

/// A file that does not load counts as one test here.
pub(super) fn counts(suite: &SuiteRun) -> Counts {
    let unloaded = suite.run.load_failures.iter().map(|_| Outcome::Errored);
    let tests = suite.run.results.iter().filter(|result| !result.id.is_step());
    Counts::of(tests.map(|result| result.outcome).chain(unloaded), suite.seconds)
}
