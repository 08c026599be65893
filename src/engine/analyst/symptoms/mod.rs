//! Symptoms that a commit can be checked for: a failing test, a slow benchmark, a scanner's error, a missing endpoint,
//! a broken contract.

mod contract;
mod endpoint;
mod optional_steps;
mod portable_test;
mod scanner;
mod test;

use std::sync::LazyLock;

pub use contract::BrokenContract;
pub use endpoint::MissingEndpoint;
use regex::Regex;
pub use scanner::ScannerError;
use serde::{Deserialize, Serialize};
pub use test::FailingTest;

use super::GuiltyHunk;
use super::hints::Hints;
use super::investigator::{InvestigationError, Investigator};
use crate::engine::model::CommitId;
use crate::engine::repo::Change;
use crate::engine::runs::{Overlay, PatchedCheckout};

/// The result of checking a commit once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Observation {
    Absent,
    /// The symptom is present. Holds the tool's message.
    Present(String),
    /// The code does not build, load or finish. This counts as the symptom only if the bad commit has the same message.
    Broken(String),
    /// Nothing ran. Holds the reason.
    Unknown(String),
}

pub trait Symptom {
    /// The symptom's name in reports.
    fn name(&self) -> String;

    fn observe(
        &self,
        investigator: &Investigator,
        patched: &PatchedCheckout,
    ) -> Result<Observation, InvestigationError>;

    /// The investigator that creates the checkouts for this symptom. `None` means the one that runs the tests.
    fn investigator(&self) -> Option<&Investigator<'_>> {
        None
    }

    /// The failing test, if the symptom is one. Only a test can be flaky.
    fn test(&self) -> Option<&FailingTest<'_>> {
        None
    }

    /// For each of these strategies that can be used on the commit, returns the overlay with the symptom's test added.
    fn port_to(
        &self,
        _workshop: &Investigator,
        _commit: CommitId,
        _carriages: &[PortStrategy],
        overlay: &Overlay,
    ) -> Result<Vec<(PortStrategy, Overlay)>, InvestigationError> {
        Ok(vec![(PortStrategy::Own, overlay.clone())])
    }

    /// Tells the symptom which commit is assumed to be good.
    fn set_good_commit(&self, _commit: CommitId) {}

    fn hints(&self) -> Hints {
        Hints::default()
    }

    /// An extra check that the culprit differs from its parent, for symptoms where a single observation can mislead.
    fn confirm(&self, _parent: CommitId, _culprit: CommitId) -> Result<bool, InvestigationError> {
        Ok(true)
    }

    /// Finds the hunks that cause the symptom, for a symptom that is detected by reading the code and not by running
    /// it.
    fn read_hunks(
        &self,
        _workshop: &Investigator,
        _change: &Change,
    ) -> Result<Option<Vec<GuiltyHunk>>, InvestigationError> {
        Ok(None)
    }
}

/// Which version of a test a commit runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortStrategy {
    /// The commit's own version.
    Own,
    /// Copies the test's file, and the helpers and data that it uses.
    Files,
    /// Copies the test's file, but keeps the commit's own helpers.
    File,
    /// Inserts the test and the helpers that it uses into the commit's own version of the file.
    GraftWithHelpers,
    /// Like `GraftWithHelpers`, but helpers that the commit already has are left unchanged.
    Graft,
}

impl PortStrategy {
    /// The strategies that run the same version of the test on every commit, most faithful first.
    pub(super) const PINNED: [Self; 4] = [Self::Files, Self::File, Self::GraftWithHelpers, Self::Graft];
}

/// How similar a failure is to the one on the bad commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Similarity {
    Other,
    /// The first lines differ only in numbers, paths and quoted values.
    Similar,
    Same,
}

/// The first lines of a message, without the stack trace and pytest's `where` lines.
fn opening(message: &str) -> impl Iterator<Item = &str> {
    let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    lines
        .take_while(|line| !line.starts_with("at ") && !line.trim_start_matches(['+', ' ']).starts_with("where "))
        .take(4)
}

pub(super) fn similarity(one: &str, other: &str) -> Similarity {
    static VALUES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\S*/\S+|0x[0-9a-fA-F]+|-?[0-9][0-9a-f.]*|'[^']*'|"[^"]*"|\[[^\]]*\]|\{[^}]*\}"#)
            .expect("a valid pattern")
    });
    // Many runners begin every failed assertion with the same line, and give the values below it.
    let is_same = opening(one).eq(opening(other));
    let [one, other] = [one, other].map(|message| message.lines().next().unwrap_or_default());
    if is_same {
        Similarity::Same
    } else if VALUES.replace_all(one, "#") == VALUES.replace_all(other, "#") {
        Similarity::Similar
    } else {
        Similarity::Other
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn other_values_are_alike_and_other_errors_are_not() {
        assert_eq!(similarity("assert 12 == 15\n where 12", "assert 12 == 15"), Similarity::Same);
        assert_eq!(similarity("assert [1, 2] == 'a' at 0x7fe1", "assert [] == 'b' at 0x55"), Similarity::Similar);
        assert_eq!(similarity("Not equal:\n\n1 !== 2", "Not equal:\n\n'y' !== 'x'"), Similarity::Similar);
        assert_eq!(similarity("KeyError: 'a'", "TypeError: 'a'"), Similarity::Other);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn values_never_make_a_failure_another(numbers: [i32; 2], names in ["[a-z ]{0,9}", "[a-z ]{0,9}"]) {
            let [one, other] = [0, 1].map(|at| format!("expected '{}', got {}", names[at], numbers[at]));
            prop_assert!(similarity(&one, &other) >= Similarity::Similar);
            prop_assert_eq!(similarity(&one, &other), similarity(&other, &one));
        }
    }
}
