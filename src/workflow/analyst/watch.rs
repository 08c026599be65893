//! Finds what a push to the default branch broke, and closes the entries that it fixed.

use std::collections::BTreeSet;

use super::{Effort, Investigators, Register, Trigger, analyze};
use crate::engine::analyst::Regression;
use crate::engine::analyst::register::Entry;
use crate::engine::guard::Source;
use crate::engine::index::Index;
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{CommitId, RepoPath, TestId};
use crate::engine::runs::{Checkout, RunContext, SuiteRun};
use crate::engine::tools::executor::{Executor, Trust};
use crate::workflow::{Comparison, Context, SettingsSource, WorkflowError, history};

/// `comparison` goes from the tip that was last checked to the current tip.
pub fn watch(
    comparison: &Comparison,
    executor: &dyn Executor,
    effort: Effort,
) -> Result<Vec<Regression>, WorkflowError> {
    let Comparison { context, settings, head, .. } = comparison;
    let investigators = Investigators::new(context, settings, executor, effort.clone());
    let impact = comparison.impact()?;
    let mut register = Register::load(context, head, settings)?;
    let before = cached_failures(&investigators.test_context, impact.base()).unwrap_or_default();
    if cached_failures(&investigators.test_context, impact.head()).is_some_and(|now| now.is_subset(&before)) {
        register.close_fixed(&investigators, impact.head())?;
        return Ok(Vec::new());
    }
    Ok(analyze(comparison, executor, register, Trigger::Push, effort)?.regressions)
}

/// With `source: ci`, closes the entries whose tests passed in CI on the default branch's tip. Returns whether it
/// closed any.
pub fn close_from_ci(context: &Context, tip: CommitId, settings: &SettingsSource) -> Result<bool, WorkflowError> {
    let snapshot = context.repository.snapshot(tip)?;
    let (settings, _) = settings.load(&snapshot)?;
    let mut register = Register::load(context, &snapshot, &settings)?;
    if settings.guard.source != Source::Ci || !register.entries.iter().any(Entry::is_open) {
        return Ok(false);
    }
    let index = context.indexer().index(&snapshot)?;
    let results = history::results_at(context, tip)?;
    let closed = register.close_where(context, &index, |test, is_intermittent| {
        let mut own = results.iter().filter(|(id, _)| *id == test.id || id.definition() == test.id).peekable();
        // One pass does not show that an intermittent failure is fixed.
        Ok(!is_intermittent && own.peek().is_some() && own.all(|(_, outcome)| *outcome == Outcome::Passed))
    })?;
    Ok(!closed.is_empty())
}

/// The failed tests and load failures in the commit's baseline, if all of it is cached on this machine.
fn cached_failures(run_context: &RunContext, index: &Index) -> Option<BTreeSet<Result<TestId, RepoPath>>> {
    let checkout = Checkout::new(run_context, index, Trust::Base, "");
    let mut failures = BTreeSet::new();
    for unit in run_context.units(index.snapshot()) {
        let Some(runner) = unit.runner else { continue };
        let run = checkout.recall::<SuiteRun>(&unit, runner, None)?.unwrap_or_default().run;
        failures
            .extend(run.results.into_iter().filter(|result| result.outcome.is_failure()).map(|result| Ok(result.id)));
        failures.extend(run.load_failures.into_iter().map(|failure| Err(failure.scope)));
    }
    Some(failures)
}
