//! Each test's results over earlier runs. Results from forks are excluded.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{CommitId, TestId};

/// One test's record over all runs, including those under former names. Its cases count together. Skips are not runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct TestRecord {
    pub runs: u32,
    /// The runs in which it failed, or passed only when the runner tried again.
    pub failures: u32,
    /// Regressions caught: streaks of failures that began after a pass and ended with a later commit.
    pub catches: u32,
    /// Streaks of failures on a commit where the test also passed.
    pub flakes: u32,
    /// From its first run to its last. `None` if it never ran.
    pub period: Option<Period>,
    /// The first failure on each commit where it failed or flaked, oldest first.
    pub failed_on: Vec<Occurrence>,
    pub last_failure: Option<Occurrence>,
    pub last_flake: Option<Occurrence>,
    /// The commits on which it both failed and passed.
    pub flaked_on: BTreeSet<CommitId>,
}

impl TestRecord {
    /// A test with no runs is not empty if it still has a failure from pruned runs.
    pub fn is_empty(&self) -> bool {
        self.runs == 0 && self.last_failure.is_none()
    }

    /// The whole days between its first run and its last.
    pub fn days(&self) -> u32 {
        self.period.map_or(0, Period::days)
    }

    /// Whether it has flaked on any commit other than this one.
    pub fn has_flaked_on_other_commit(&self, commit: CommitId) -> bool {
        self.flaked_on.iter().any(|other| *other != commit)
    }

    /// Whether it failed or flaked at or after this time.
    pub fn has_failed_since(&self, time: Timestamp) -> bool {
        self.last_failure.is_some_and(|failure| failure.at >= time)
    }
}

/// Where and when a result was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Occurrence {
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
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct RunOrigin {
    /// `None` means the branch that contains the commit, preferring the default branch.
    pub branch: Option<String>,
    /// Anyone can forge a fork's results, so they count only for their own commit.
    pub is_fork: bool,
}
