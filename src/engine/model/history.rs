//! What earlier runs say about each test. Results from forks are no part of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{CommitId, TestId};

/// One test over all its recorded runs and former names. Its cases count together, and a skip is no run.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TestRecord {
    pub runs: u32,
    /// The runs in which it failed, or passed only when the runner tried again.
    pub failures: u32,
    /// Stretches of failures that began after a pass, and that a later commit ended.
    pub catches: u32,
    /// Stretches of failures on a commit where it also passed.
    pub flakes: u32,
    /// From its first run to its last. `None` if it never ran.
    pub period: Option<Period>,
    /// The first failure on each commit where it failed or flaked, oldest first.
    pub failed_on: Vec<Sighting>,
    pub last_failure: Option<Sighting>,
    pub last_flake: Option<Sighting>,
    /// The commits on which it both failed and passed.
    pub flaked_on: BTreeSet<CommitId>,
}

impl TestRecord {
    /// A test may have no run left, and still a failure from runs that were pruned.
    pub fn is_empty(&self) -> bool {
        self.runs == 0 && self.last_failure.is_none()
    }

    /// The whole days between its first run and its last.
    pub fn days(&self) -> u32 {
        self.period.map_or(0, Period::days)
    }

    /// Whether it has flaked on another commit than this one.
    pub fn has_flaked_beside(&self, commit: CommitId) -> bool {
        self.flaked_on.iter().any(|other| *other != commit)
    }

    /// Whether it failed or flaked at or after this time.
    pub fn has_failed_since(&self, time: Timestamp) -> bool {
        self.last_failure.is_some_and(|failure| failure.at >= time)
    }
}

/// Where and when a result was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Sighting {
    pub commit: CommitId,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Period {
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Period {
    pub fn days(self) -> u32 {
        u32::try_from(self.last.duration_since(self.first).as_hours() / 24).unwrap_or(0)
    }
}

/// The records of the tests of one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// By definition, under the names of that commit. A test that never ran is absent.
    pub tests: BTreeMap<TestId, TestRecord>,
    /// From the repository's first recorded run to its last.
    pub period: Option<Period>,
}

impl History {
    /// The record of a test, or of the definition of one of its cases.
    pub fn of(&self, test: &TestId) -> Option<&TestRecord> {
        if test.case.is_some() { self.tests.get(&test.definition()) } else { self.tests.get(test) }
    }

    /// The days on record.
    pub fn days(&self) -> u32 {
        self.period.map_or(0, Period::days)
    }
}

/// Where the commit of a run came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// `None` stands for the branch that holds the commit, the default branch before any other.
    pub branch: Option<String>,
    /// Anyone can forge such results, so they count for their own commit only.
    pub is_fork: bool,
}
