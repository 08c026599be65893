//! Finds the hunks of a pull request that break its tests, each with a fix.

use super::symptoms::FailingTest;
use super::{InvestigationError, Investigator, Proof, TestFailure};
use crate::engine::index::Index;
use crate::engine::repo::Change;

/// The number of failures that the comment shows in detail.
const MAX_NARROWED: usize = 5;

impl Investigator<'_> {
    /// Returns as many proofs as the time allows. `head` is the index of the change's head.
    pub fn prove(
        &self,
        change: &Change,
        head: &Index,
        failures: &[TestFailure],
    ) -> Result<Vec<Proof>, InvestigationError> {
        let mut proofs: Vec<Proof> = Vec::new();
        let mut tried: Vec<&TestFailure> = Vec::new();
        for test in failures {
            if let Some(proof) = proofs.iter_mut().find(|proof| proof.cause.fixes(&test.id)) {
                proof.tests.push(test.id.clone());
                continue;
            }
            if tried.len() >= MAX_NARROWED || tried.iter().any(|earlier| earlier.is_related_to(test)) {
                continue;
            }
            tried.push(test);
            let symptom = FailingTest::new(test.id.clone(), head, test.needs_suite);
            let suspected = test.suspect.as_ref().map(|(file, lines)| (file, lines));
            let cause = match self.narrow(&symptom, change, suspected) {
                Ok(cause) if !cause.hunks.is_empty() => cause,
                Ok(_) | Err(InvestigationError::OutOfTime) => continue,
                Err(other) => return Err(other),
            };
            match proofs.iter_mut().find(|proof| proof.cause.hunks == cause.hunks) {
                Some(same) => same.tests.push(test.id.clone()),
                None => proofs.push(Proof { tests: vec![test.id.clone()], cause }),
            }
        }
        Ok(proofs)
    }
}
