//! Turns the hunks that a guard suspects into proved ones, each with a fix.

use super::{Effort, Labs};
use crate::engine::analyst::symptoms::FailingTest;
use crate::engine::analyst::{Halt, Proof};
use crate::engine::guard::{FailedTest, GuardReport};
use crate::engine::tools::executor::Executor;
use crate::workflow::{Comparison, WorkflowError};

/// As many as the comment shows in detail.
const MOST_NARROWED: usize = 5;

/// The proofs that the time allows, for the regressions that nobody has accepted.
pub fn prove(
    comparison: &Comparison,
    report: &GuardReport,
    executor: &dyn Executor,
    effort: Effort,
) -> Result<Vec<Proof>, WorkflowError> {
    let Comparison { context, settings, change, .. } = comparison;
    let (labs, index) = (Labs::new(context, settings, executor, effort), context.indexer().index(&comparison.head)?);
    let (workshop, mut proofs, mut tried) = (labs.for_tests(), Vec::<Proof>::new(), Vec::<&FailedTest>::new());
    for test in report.tests.regressions.iter().filter(|test| test.waiver.is_none()) {
        if let Some(proof) = proofs.iter_mut().find(|proof| proof.cause.mends(&test.id)) {
            proof.tests.push(test.id.clone());
        } else if tried.len() < MOST_NARROWED && !tried.iter().any(|earlier| are_akin(earlier, test)) {
            tried.push(test);
            let symptom = FailingTest::new(test.id.clone(), &index, test.fails_only_in_suite);
            let suspected = test.suspects.first().map(|suspect| (&suspect.file, &suspect.lines));
            let cause = match workshop.narrow(&symptom, change, suspected) {
                Ok(cause) if !cause.hunks.is_empty() => cause,
                Ok(_) | Err(Halt::OutOfTime) => continue,
                Err(other) => return Err(other.into()),
            };
            match proofs.iter_mut().find(|proof| proof.cause.hunks == cause.hunks) {
                Some(same) => same.tests.push(test.id.clone()),
                None => proofs.push(Proof { tests: vec![test.id.clone()], cause }),
            }
        }
    }
    Ok(proofs)
}

/// Cases of one test, or tests that one error keeps from loading.
pub(super) fn are_akin(one: &FailedTest, other: &FailedTest) -> bool {
    one.id.definition() == other.id.definition()
        || one.unloaded.is_some() && other.unloaded.is_some() && one.failure.message == other.failure.message
}
