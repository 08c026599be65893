//! Tracks tests that move between packages. If a change splits or merges packages, one seems to lose the tests that
//! another gains.

use rustc_hash::FxHashSet;

use super::{LostTest, TestChanges};
use crate::engine::model::TestId;
use crate::engine::model::test_run::Outcome;
use crate::engine::repo::Change;
use crate::engine::runs::Pair;

#[derive(Default)]
pub(super) struct Transfers {
    /// Tests that a package runs on the head only.
    arrived: FxHashSet<TestId>,
    /// Tests that failed in a package which no longer runs them.
    left_failing: Vec<TestId>,
}

impl Transfers {
    pub fn note(&mut self, pairs: &[&Pair]) {
        for pair in pairs {
            let (base, head) = pair.outcomes();
            match [base, head].map(|outcome| outcome.filter(|outcome| *outcome != Outcome::Skipped)) {
                [None, Some(_)] => _ = self.arrived.insert(pair.latest().id.clone()),
                [Some(old), None] if old.is_failure() => self.left_failing.push(pair.latest().id.clone()),
                _ => {}
            }
        }
    }

    pub fn settle(&self, tests: &mut TestChanges, change: &Change) {
        if self.arrived.is_empty() {
            return;
        }
        let on_head = |id: &TestId| TestId { file: change.path_on_head(&id.file).clone(), ..id.clone() };
        let is_transferred = |test: &mut LostTest| self.arrived.contains(&on_head(&test.id));
        let mut transferred: Vec<LostTest> = tests.removed.extract_if(.., is_transferred).collect();
        transferred.extend(tests.newly_skipped.extract_if(.., is_transferred));
        tests.silenced.retain(|package| !transferred.iter().any(|test| test.id.file.is_under(package.as_str())));

        let transferred: FxHashSet<TestId> = transferred.iter().map(|test| on_head(&test.id)).collect();
        let were_failing: FxHashSet<TestId> = self.left_failing.iter().map(on_head).collect();
        tests.added.retain(|test| !transferred.contains(&test.id));
        tests.pre_existing.extend(tests.new_failures.extract_if(.., |test| were_failing.contains(&test.id)));
    }
}
