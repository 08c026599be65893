//! What a pass decided for each test, on what evidence, and the edits that follow.

use std::collections::BTreeSet;

use super::{Class, Evidence, Reason};
use crate::engine::index::FileRole;
use crate::engine::model::{CommitId, Gap, RepoPath, TestId};
use crate::engine::runs::FileEdit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Pass {
    Sprint,
    Quarterly,
}

impl Pass {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sprint => "sprint",
            Self::Quarterly => "quarterly",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Keep,
    Rewrite,
    Fold,
    Remove,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Rewrite => "rewrite",
            Self::Fold => "fold",
            Self::Remove => "remove",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    /// None of the reasons for which a test is always kept.
    NotExempt,
    History,
    Coverage,
    NoLabel,
    NotFlagged,
    Mutation,
    /// A person's word, which only dead signal needs.
    Confirmed,
    /// The change set was applied, and the suite run.
    Trial,
}

impl Condition {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotExempt => "always-kept",
            Self::History => "history",
            Self::Coverage => "coverage",
            Self::NoLabel => "label",
            Self::NotFlagged => "flag",
            Self::Mutation => "mutation",
            Self::Confirmed => "confirmation",
            Self::Trial => "trial",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub condition: Condition,
    pub is_met: bool,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub id: TestId,
    pub line: u32,
    pub class: Option<Class>,
    pub action: Action,
    pub reason: Option<Reason>,
    /// The conditions that were checked. Checking ends at the first that is not met.
    pub gates: Vec<Gate>,
    /// It is kept only because the time budget ended.
    pub is_out_of_time: bool,
}

impl Decision {
    pub fn stopped_by(&self) -> Option<&Gate> {
        self.gates.iter().find(|gate| !gate.is_met)
    }
}

/// What a person has said of a test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Its id, as text.
    pub test: String,
    pub word: RulingKind,
    /// A user's name, or for a declined proposal its number.
    pub by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RulingKind {
    Keep,
    Confirm,
    /// The pull request that proposed it was closed unmerged.
    Declined,
}

/// The edits of one class, or in a large class of one folder.
#[derive(Clone, Debug)]
pub struct ChangeSet {
    /// The class's name, and the folder's where it was split. Fit for a file and for a branch.
    pub name: String,
    pub class: Class,
    /// By their places among the decisions.
    pub rows: Vec<usize>,
    /// This set alone, applied to the commit.
    pub edits: Vec<FileEdit>,
    /// For `git apply`. Where sets edit the same file, it goes after those in `follows`.
    pub patch: String,
    pub follows: Vec<String>,
    /// The same as `edits`.
    pub patch_alone: String,
    /// The files of the tests that stand in for its rows, and the code that they were proven on.
    pub(super) proof_files: BTreeSet<RepoPath>,
    /// The suite with this set alone applied.
    pub after: SuiteStats,
}

impl ChangeSet {
    /// Whether a change to this file may undo its proofs.
    pub fn depends_on(&self, path: &RepoPath, has_tests: bool) -> bool {
        let is_shared = match FileRole::of(path) {
            FileRole::Test => !has_tests,
            FileRole::Tooling => true,
            // What was deleted may have come back.
            FileRole::Source => self.class == Class::Orphan,
            FileRole::Docs | FileRole::Dependencies | FileRole::Data => false,
        };
        is_shared || self.proof_files.contains(path) || self.edits.iter().any(|edit| edit.path == *path)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SuiteStats {
    /// Each case counts.
    pub tests: usize,
    pub passed: usize,
    /// Of production code. `None` without a map.
    pub covered_lines: Option<usize>,
    /// Of one run, with the instruments for coverage where there are any.
    pub seconds: f64,
}

#[derive(Clone, Debug)]
pub struct Curation {
    pub pass: Pass,
    pub commit: CommitId,
    pub days_on_record: u32,
    /// By file and line.
    pub decisions: Vec<Decision>,
    /// By name.
    pub change_sets: Vec<ChangeSet>,
    pub before: SuiteStats,
    /// With all change sets applied.
    pub after: SuiteStats,
    pub executable_lines: usize,
    pub mutants_run: usize,
    pub flaky: Vec<TestId>,
    /// Production files of which no test runs a line.
    pub untested: Vec<RepoPath>,
    /// Candidates that a runner, the map or the time budget kept from being proven.
    pub unproven: Vec<TestId>,
    pub gaps: Vec<Gap>,
}
