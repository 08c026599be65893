//! How a test's result changed from the base to the head. Reruns or CI history may later override the first
//! classification.

use super::{AddedTest, FailedTest, FlakyTest, Inputs, LostTest, NamedTest, TestChanges, causes, quarantine};
use crate::engine::index::protective_label;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{Instance, Pair};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Regression,
    NewFailure,
    PreExisting,
    Improved,
    Flaky { is_only_on_head: bool },
    Removed,
    NewlySkipped,
    Unchanged,
}

impl Class {
    /// Classifies by the first result on each side.
    pub fn of(pair: &Pair) -> Self {
        let (base, head) = pair.outcomes();
        let Some(head) = head else { return Self::Removed };
        let base = base.filter(|outcome| *outcome != Outcome::Skipped);
        match (base.map(Outcome::is_failure), head) {
            (Some(_), Outcome::Skipped) => Self::NewlySkipped,
            (Some(true), Outcome::Passed) => Self::Improved,
            (_, Outcome::Passed | Outcome::Skipped) => Self::Unchanged,
            (Some(true), _) => Self::PreExisting,
            (Some(false), _) => Self::Regression,
            (None, _) => Self::NewFailure,
        }
    }

    /// Whether the test fails on one side only.
    pub fn is_difference(self) -> bool {
        matches!(self, Self::Regression | Self::NewFailure | Self::Improved)
    }
}

impl TestChanges {
    /// Lists the test under its class. `failed` is called only for a class of failing tests.
    pub(super) fn add(&mut self, class: Class, pair: &Pair, inputs: &Inputs, failed: impl FnOnce() -> FailedTest) {
        let test = pair.latest();
        if let Some(failure) = quarantine::excused_failure(inputs, pair) {
            return self.quarantined.push(failure);
        }
        match class {
            Class::Regression => self.regressions.push(failed()),
            Class::NewFailure => self.new_failures.push(failed()),
            Class::PreExisting => self.pre_existing.push(failed()),
            Class::Improved => self.improved.push(NamedTest::of(test)),
            Class::Flaky { is_only_on_head } => {
                self.flaky.push(FlakyTest { id: test.id.clone(), line: test.line, is_only_on_head, rate: None });
            }
            Class::Removed => self.removed.push(LostTest::of(pair, inputs)),
            Class::NewlySkipped => self.newly_skipped.push(LostTest::of(pair, inputs)),
            Class::Unchanged => {}
        }
    }
}

impl NamedTest {
    pub(super) fn of(test: &Instance) -> Self {
        Self { id: test.id.clone(), line: test.line }
    }
}

impl AddedTest {
    pub(super) fn of(test: &Instance) -> Self {
        Self { id: test.id.clone(), line: test.line, fails_on_base: None }
    }
}

impl LostTest {
    /// Labels are read from the base, since the change may have removed them.
    fn of(pair: &Pair, inputs: &Inputs) -> Self {
        let test = pair.latest();
        let label = pair.base.as_ref().and_then(|old| protective_label(inputs.impact.base(), &old.id, inputs.protect));
        Self { id: test.id.clone(), line: test.line, label, waiver: None }
    }
}

impl FailedTest {
    pub(super) fn of(pair: &Pair, reproduce: String, fails_only_in_suite: bool) -> Self {
        let test = pair.latest();
        let former_id = pair.base.as_ref().map(|old| &old.id);
        let former_failure = pair.base.as_ref().and_then(|old| old.failure.as_ref());
        Self {
            id: test.id.clone(),
            line: test.line,
            failure: test.failure.clone().unwrap_or_default(),
            unloaded: test.unloaded.clone(),
            reproduce,
            fails_only_in_suite,
            formerly: former_id.filter(|old| old.definition() != test.id.definition()).cloned(),
            former_message: former_failure.filter(|_| causes::has_changed(pair)).map(|old| old.message.clone()),
            failure_rates: None,
            suspects: Vec::new(),
            waiver: None,
        }
    }
}
