//! Tries the mutants of one change.

use std::time::Duration;

use super::guard::run_context;
use super::{Comparison, WorkflowError};
use crate::engine::guard::{GuardReport, Source, Verdict};
use crate::engine::index::FileRole;
use crate::engine::mutants::{self, MutantReport};
use crate::engine::runs::{Preemption, Schedule};
use crate::engine::tools::executor::Executor;

/// Without a budget, the time of three runs of the suite is allowed.
pub fn run(
    comparison: &Comparison,
    executor: &dyn Executor,
    budget: Option<Duration>,
    preemption: Preemption,
) -> Result<MutantReport, WorkflowError> {
    let context = &comparison.context;
    let run_context = run_context(context, &comparison.settings.guard, executor);
    let schedule = Schedule::new(None, preemption, context.cache.clone());
    let mut report = mutants::run(&run_context, comparison.impact()?, &schedule, budget)?;
    report.gaps.extend_from_slice(&comparison.gaps);
    Ok(report)
}

/// The time for the mutants that follow this guard. `None` if none should follow.
pub fn budget_after(comparison: &Comparison, guard: &GuardReport) -> Result<Option<Duration>, WorkflowError> {
    let settings = &comparison.settings.guard;
    if !settings.mutants || settings.source == Source::Ci || guard.verdict() != Verdict::Pass {
        return Ok(None);
    }
    let changes_code = comparison.impact()?.files().iter().any(|at| at.role == FileRole::Source && !at.is_cosmetic());
    let suite = Duration::try_from_secs_f64(guard.tests.after.seconds).unwrap_or_default();
    Ok(changes_code.then(|| mutants::default_budget(suite)))
}
