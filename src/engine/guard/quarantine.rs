//! Tests that people have set aside. They still run, and their failures are shown but do not fail the guard.

use serde::{Deserialize, Serialize};

use super::{Inputs, QuarantinedFailure};
use crate::engine::index::protective_label;
use crate::engine::model::{Gap, TestId};
use crate::engine::runs::{Instance, Pair};
use crate::engine::wording::GuardGap;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quarantine {
    /// A test's id, or a suffix of it that starts after `::` or `/`. If it names no case, it covers all cases.
    pub test: String,
    /// The user who quarantined the test. `None` if the entry comes from the settings.
    pub user: Option<String>,
    pub reason: Option<String>,
}

impl Quarantine {
    pub fn of_settings(test: &str) -> Self {
        Self { test: test.trim().trim_start_matches("./").to_owned(), user: None, reason: None }
    }

    pub fn covers(&self, id: &TestId) -> bool {
        let is_named = |id: &TestId| match self.user {
            Some(_) => id.to_string() == self.test,
            None => id.is_named(&self.test),
        };
        is_named(id) || is_named(&id.definition())
    }
}

/// The test's failure on the head, if a quarantine excuses it.
pub(super) fn excused_failure(inputs: &Inputs, pair: &Pair) -> Option<QuarantinedFailure> {
    // A quarantine does not excuse a file that fails to load, since that is certainly broken.
    let test = pair.head.as_ref().filter(|test| test.outcome.is_failure() && test.unloaded.is_none())?;
    let quarantine = entry_of(inputs, pair).filter(|_| label_of(inputs, pair).is_none())?.clone();
    let message = test.failure.as_ref().map(|failure| failure.message.clone()).unwrap_or_default();
    Some(QuarantinedFailure { id: test.id.clone(), line: test.line, message, quarantine })
}

/// Says why a failing test is not excused although it is listed.
pub(super) fn refusal(inputs: &Inputs, pair: &Pair) -> Option<Gap> {
    let test = pair.head.as_ref().filter(|test| test.outcome.is_failure())?;
    let label = entry_of(inputs, pair).and_then(|_| label_of(inputs, pair))?;
    Some(GuardGap::ProtectedInQuarantine { test: &test.id.definition(), label: &label }.into())
}

pub(super) fn entry_of<'a>(inputs: &'a Inputs, pair: &Pair) -> Option<&'a Quarantine> {
    inputs.quarantine.iter().find(|entry| pair.base.iter().chain(&pair.head).any(|test| entry.covers(&test.id)))
}

/// Both sides count, since the change may add the label or remove it.
fn label_of(inputs: &Inputs, pair: &Pair) -> Option<String> {
    let label = |index, test: &Option<Instance>| protective_label(index, &test.as_ref()?.id, inputs.protect);
    label(inputs.impact.base(), &pair.base).or_else(|| label(inputs.impact.head(), &pair.head))
}
