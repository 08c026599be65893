//! Runs the whole suite to check that a fix breaks nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Fix, Trial};
use crate::engine::analyst::investigator::InvestigationError;
use crate::engine::analyst::symptoms::PortStrategy;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{CommitId, TestId};
use crate::engine::runs::{ExpectedTest, Overlay, PatchedCheckout, Reference, Unit, run_past_interruptions};
use crate::engine::tools::Tool;
use crate::engine::wording::NoResult;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SuiteResults {
    passing: BTreeSet<TestId>,
    failing: BTreeSet<TestId>,
    longest_stall: Duration,
    seconds: f64,
}

impl SuiteResults {
    fn tests_of(&self, unit: &Unit) -> Vec<ExpectedTest> {
        let mut cases: BTreeMap<TestId, Vec<Option<String>>> = BTreeMap::new();
        for test in self.passing.iter().chain(&self.failing).filter(|test| unit.runs(&test.file)) {
            cases.entry(test.definition()).or_default().push(test.case.clone());
        }
        let expected = |(id, cases)| ExpectedTest { id, native_name: String::new(), cases, seconds: Some(0.0) };
        cases.into_iter().map(expected).collect()
    }
}

/// Results, or why there are none.
type Attempt = Result<SuiteResults, String>;

/// Runs the suite with the fix, and records the results in `fix`. If it cannot be verified, returns the reason.
pub(super) fn verify(
    trial: &Trial,
    bad: CommitId,
    overlay: Overlay,
    fix: &mut Fix,
) -> Result<Option<String>, InvestigationError> {
    trial.investigator.with_checkout(bad, overlay, |patched| {
        let mut after = match run(trial, patched, None)? {
            Ok(after) if after.passing.is_empty() => return Ok(Some(NoResult::NoTestPassed.to_string())),
            Ok(after) => after,
            Err(cause) => return Ok(Some(cause)),
        };
        // If the test came from another commit, the suite's own version of it does not count.
        let is_given = trial.strategies[1] != PortStrategy::Own;
        let is_own = |id: &TestId| trial.symptom.test().is_some_and(|test| test.is_own(id));
        if !is_given && after.failing.iter().any(is_own) {
            return Ok(Some(NoResult::StillFailsInSuite.to_string()));
        }
        let before = match unfixed(trial, bad, &after)? {
            Ok(before) => before,
            Err(cause) => return Ok(Some(cause)),
        };
        // Run again, so that a flaky test is not blamed on the fix.
        if !before.passing.is_subset(&after.passing) {
            after.passing.extend(run(trial, patched, None)?.into_iter().flat_map(|again| again.passing));
        }
        fix.breaks = before.passing.difference(&after.passing).cloned().collect();
        fix.breaks.retain(|id| !is_own(id) && !has_only_changed_its_case(id, &before, &after));
        (fix.is_verified, fix.passing) = (fix.breaks.is_empty(), after.passing.into_iter().collect());
        Ok(None)
    })
}

/// Whether a test case that no longer passes has only changed its name. Some case names contain a memory address or the
/// time, and so differ from run to run.
fn has_only_changed_its_case(test: &TestId, before: &SuiteResults, after: &SuiteResults) -> bool {
    let definition = test.definition();
    let cases =
        |tests: &BTreeSet<TestId>| tests.range(&definition..).take_while(|id| id.definition() == definition).count();
    !after.failing.contains(test) && cases(&after.passing) >= cases(&before.passing)
}

fn unfixed(trial: &Trial, bad: CommitId, fixed: &SuiteResults) -> Result<Attempt, InvestigationError> {
    if let Some((_, known)) = trial.investigator.unfixed.borrow().as_ref().filter(|(commit, _)| *commit == bad) {
        return Ok(Ok(known.clone()));
    }
    let results =
        trial.investigator.with_checkout(bad, Overlay::default(), |patched| run(trial, patched, Some(fixed)))?;
    trial.investigator.unfixed.replace(results.clone().ok().map(|results| (bad, results)));
    Ok(results)
}

/// Runs the whole suite. If `fixed` holds the results with the fix applied, the run uses them to continue past tests
/// that hang or crash.
fn run(trial: &Trial, patched: &PatchedCheckout, fixed: Option<&SuiteResults>) -> Result<Attempt, InvestigationError> {
    let results = patched.run(("suite", ""), || run_all(patched, fixed))?;
    trial.runs.set(trial.runs.get() + 1);
    Ok(results)
}

fn run_all(patched: &PatchedCheckout, fixed: Option<&SuiteResults>) -> Result<Attempt, InvestigationError> {
    let units: Vec<_> = patched.units.iter().filter_map(|unit| Some((unit, unit.runner?))).collect();
    patched.prepare(units.iter().map(|&(unit, runner)| (unit, runner as &dyn Tool)))?;
    let mut results = SuiteResults::default();
    for (unit, runner) in units {
        let attempt = match fixed.filter(|_| runner.can_isolate()) {
            Some(fixed) => {
                let tests = || fixed.tests_of(unit);
                let reference = Reference { longest_stall: fixed.longest_stall, seconds: fixed.seconds, tests: &tests };
                run_past_interruptions(&patched.checkout, unit, runner, None, &reference)?
            }
            None => patched.checkout.run_tests(unit, runner, None)?,
        };
        let suite = match attempt {
            Ok(suite) => suite,
            Err(obstacle) => return Ok(Err(obstacle.cause)),
        };
        results.longest_stall = results.longest_stall.max(suite.longest_stall);
        results.seconds += suite.seconds;
        let run = suite.run;
        if let Some(cause) = run.cut_short {
            return Ok(Err(NoResult::StoppedEarly { cause: &cause }.to_string()));
        }
        for result in run.results.into_iter().filter(|result| !result.id.is_step()) {
            match result.outcome {
                Outcome::Passed => _ = results.passing.insert(result.id),
                Outcome::Failed | Outcome::Errored => _ = results.failing.insert(result.id),
                Outcome::Skipped => {}
            }
        }
    }
    Ok(Ok(results))
}
