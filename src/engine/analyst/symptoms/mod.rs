//! What can be looked for on a commit: a failing test, a slow benchmark, a scanner's error, a missing endpoint.

mod carry;
mod endpoint;
mod graft;
mod scanner;
mod test;

use std::sync::LazyLock;

pub use endpoint::MissingEndpoint;
use regex::Regex;
pub use scanner::ScannerError;
use serde::{Deserialize, Serialize};
pub use test::FailingTest;

use super::GuiltyHunk;
use super::hints::Hints;
use super::workshop::{Halt, Overlay, Rig, Workshop};
use crate::engine::model::CommitId;
use crate::engine::repo::Change;

/// The result of one look.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Seen {
    Absent,
    /// With the tool's message.
    Present(String),
    /// The code does not build, load or finish. That is the symptom only if the bad commit has the same message.
    Broken(String),
    /// Nothing ran. With the cause.
    Unknown(String),
}

pub trait Symptom {
    /// As a report names it.
    fn name(&self) -> String;

    fn look(&self, rig: &Rig) -> Result<Seen, Halt>;

    /// Where it is looked for, if not where the tests run.
    fn workshop(&self) -> Option<&Workshop<'_>> {
        None
    }

    /// The test that shows it. Only such a symptom may show in one look and not in the next.
    fn test(&self) -> Option<&FailingTest<'_>> {
        None
    }

    /// The overlay with the symptom's test added, in each of these ways that is possible on the commit.
    fn carry(
        &self,
        _workshop: &Workshop,
        _commit: CommitId,
        _carriages: &[Carriage],
        overlay: &Overlay,
    ) -> Result<Vec<(Carriage, Overlay)>, Halt> {
        Ok(vec![(Carriage::Own, overlay.clone())])
    }

    /// Names a commit that is taken to be free of the symptom.
    fn set_good_commit(&self, _commit: CommitId) {}

    fn hints(&self) -> Hints {
        Hints::default()
    }

    /// Further proof that a commit brought it, where single looks can mislead.
    fn confirm(&self, _parent: CommitId, _culprit: CommitId) -> Result<bool, Halt> {
        Ok(true)
    }

    /// The guilty hunks, for a symptom that is read from the code and never run.
    fn read_hunks(&self, _workshop: &Workshop, _change: &Change) -> Result<Option<Vec<GuiltyHunk>>, Halt> {
        Ok(None)
    }
}

/// Which version of a test a commit runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carriage {
    /// Its own.
    Own,
    /// The given test's file, with the helpers and data that it uses.
    Files,
    /// That file, among the commit's own helpers.
    File,
    /// The given test alone, put into the commit's own file.
    Graft,
}

impl Carriage {
    /// The ways to hold a test at one version, the most faithful first.
    pub(super) const HELD: [Self; 3] = [Self::Files, Self::File, Self::Graft];
}

/// How much a failure resembles the one that is sought.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Other,
    /// In its first line, but for numbers, paths and quoted values.
    Alike,
    Same,
}

/// The first lines of a message, without its stack and pytest's account of where the values came from.
fn opening(message: &str) -> impl Iterator<Item = &str> {
    let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    lines
        .take_while(|line| !line.starts_with("at ") && !line.trim_start_matches(['+', ' ']).starts_with("where "))
        .take(4)
}

pub(super) fn likeness(one: &str, other: &str) -> Likeness {
    static VALUES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\S*/\S+|0x[0-9a-fA-F]+|-?[0-9][0-9a-f.]*|'[^']*'|"[^"]*"|\[[^\]]*\]|\{[^}]*\}"#)
            .expect("a valid pattern")
    });
    // Many runners begin every failed assertion with the same line, and give the values below it.
    let is_same = opening(one).eq(opening(other));
    let [one, other] = [one, other].map(|message| message.lines().next().unwrap_or_default());
    match () {
        () if is_same => Likeness::Same,
        () if VALUES.replace_all(one, "#") == VALUES.replace_all(other, "#") => Likeness::Alike,
        () => Likeness::Other,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn other_values_are_alike_and_other_errors_are_not() {
        assert_eq!(likeness("assert 12 == 15\n where 12", "assert 12 == 15"), Likeness::Same);
        assert_eq!(likeness("assert [1, 2] == 'a' at 0x7fe1", "assert [] == 'b' at 0x55"), Likeness::Alike);
        assert_eq!(likeness("Not equal:\n\n1 !== 2", "Not equal:\n\n'y' !== 'x'"), Likeness::Alike);
        assert_eq!(likeness("KeyError: 'a'", "TypeError: 'a'"), Likeness::Other);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn values_never_make_a_failure_another(numbers: [i32; 2], names in ["[a-z ]{0,9}", "[a-z ]{0,9}"]) {
            let [one, other] = [0, 1].map(|at| format!("expected '{}', got {}", names[at], numbers[at]));
            prop_assert!(likeness(&one, &other) >= Likeness::Alike);
            prop_assert_eq!(likeness(&one, &other), likeness(&other, &one));
        }
    }
}
