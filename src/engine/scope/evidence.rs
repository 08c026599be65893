//! Results and coverage from earlier test runs. Scope runs no tests itself, and all of this is optional.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::model::test_run::Outcome;
use crate::engine::model::{RepoPath, TestId};

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The latest outcome on the head of each test, or of each of its cases.
    pub results: Vec<(TestId, Outcome)>,
    /// For each file, the tests that ran some of it.
    pub coverage: BTreeMap<RepoPath, Vec<(TestId, Lines)>>,
}

/// Half-open ranges of lines, numbered as on the head.
type Lines = Vec<Range<u32>>;

impl Evidence {
    /// One outcome for each definition: it failed if any case did, and was skipped only if all were.
    pub(super) fn outcomes(&self) -> BTreeMap<TestId, Outcome> {
        let mut outcomes = BTreeMap::new();
        for (test, outcome) in &self.results {
            let known = outcomes.entry(test.definition()).or_insert(*outcome);
            if outcome.is_failure() || *known == Outcome::Skipped {
                *known = *outcome;
            }
        }
        outcomes
    }

    pub(super) fn tests_that_ran(&self, file: &RepoPath, lines: &Range<u32>) -> impl Iterator<Item = TestId> {
        let overlaps = |ran: &Range<u32>| ran.start < lines.end && lines.start < ran.end;
        let tests = self.coverage.get(file).into_iter().flatten();
        tests.filter(move |(_, ran)| ran.iter().any(overlaps)).map(|(test, _)| test.definition())
    }
}
