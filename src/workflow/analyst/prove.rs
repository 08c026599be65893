//! Checks the hunks that a guard suspects by reverting them, and finds a fix for each.

use super::{Effort, Investigators, test_failure};
use crate::engine::analyst::Proof;
use crate::engine::guard::GuardReport;
use crate::engine::tools::executor::Executor;
use crate::workflow::{Comparison, WorkflowError};

/// Returns as many proofs as the time allows. Regressions with a waiver are skipped.
pub fn prove(
    comparison: &Comparison,
    report: &GuardReport,
    executor: &dyn Executor,
    effort: Effort,
) -> Result<Vec<Proof>, WorkflowError> {
    let Comparison { context, settings, change, .. } = comparison;
    let investigators = Investigators::new(context, settings, executor, effort);
    let index = context.indexer().index(&comparison.head)?;
    let unwaived = report.tests.regressions.iter().filter(|test| test.waiver.is_none());
    let failures: Vec<_> = unwaived.map(test_failure).collect();
    let proofs = investigators.for_tests().prove(change, &index, &failures)?;
    Ok(proofs)
}
