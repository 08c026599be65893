//! The results of the guard's own runs, to be stored in history.

use super::{Counts, FlakyTest};
use crate::engine::model::test_run::{Outcome, TestResult, TestRun};
use crate::engine::runs::SuiteRun;

/// The results on one commit that did not come from the cache.
#[derive(Clone, Debug, Default)]
pub struct Observed(pub TestRun);

impl Observed {
    /// Skips a suite whose results reflect a broken environment and not the code.
    pub(super) fn add(&mut self, suite: &SuiteRun) {
        let tests = suite.run.results.iter().filter(|result| !result.id.is_step());
        if !Counts::of(tests.clone().map(|result| result.outcome), 0.0).is_dead() {
            self.0.results.extend(tests.cloned());
            self.0.load_failures.extend_from_slice(&suite.run.load_failures);
        }
    }

    /// Records a test that both passed and failed in reruns on this commit.
    pub(super) fn add_flake(&mut self, test: &FlakyTest) {
        let flake = TestResult { passed_on_retry: true, ..TestResult::new(test.id.clone(), Outcome::Passed) };
        match self.0.results.iter_mut().find(|result| result.id == test.id) {
            Some(first) => *first = flake,
            None => self.0.results.push(flake),
        }
    }
}
