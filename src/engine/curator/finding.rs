//! The classes of weak tests that can be found from source code and history.

use super::Reason;
use crate::engine::model::{CommitId, Gap, TestId};

/// If a test fits two classes, the later one in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Class {
    /// Only the quarterly pass finds these.
    Redundant,
    Fold,
    Duplicate,
    Trivial,
    Orphan,
    Tautology,
    DeadSignal,
}

impl Class {
    pub const ALL: [Self; 7] =
        [Self::Redundant, Self::Fold, Self::Duplicate, Self::Trivial, Self::Orphan, Self::Tautology, Self::DeadSignal];

    pub fn name(self) -> &'static str {
        match self {
            Self::Redundant => "redundant",
            Self::Fold => "fold",
            Self::Duplicate => "duplicate",
            Self::Trivial => "trivial",
            Self::Orphan => "orphan",
            Self::Tautology => "tautology",
            Self::DeadSignal => "dead-signal",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// Found by a pattern. Such a test is listed, and never edited.
    Low,
    Medium,
    High,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

/// The details that the removal gate needs besides the test's class. Tests are identified by their positions in the
/// index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    None,
    /// The earlier test that this one duplicates. It is exact if both are in one folder, and so run under the same
    /// settings.
    Twin {
        test: usize,
        is_exact: bool,
    },
    /// `time` is in seconds since 1970.
    Deleted {
        commit: CommitId,
        time: i64,
        checks_existing_code: bool,
    },
    Members(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub id: TestId,
    pub line: u32,
    pub class: Class,
    pub confidence: Confidence,
    pub reason: Reason,
    /// Its place among the index's tests.
    pub(super) test: usize,
    pub(super) basis: Basis,
}

#[derive(Clone, Debug)]
pub struct Findings {
    pub commit: CommitId,
    /// How many tests the commit has.
    pub tests: usize,
    /// By file and line.
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
}
