//! The decisions of a pass, their evidence, and the resulting edits.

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
    /// No exemption applies. An exempt test is always kept.
    NotExempt,
    History,
    Coverage,
    NoLabel,
    NotFlagged,
    Mutation,
    /// A person confirmed the removal. This is required for a dead-signal test, and for a redundant test whose
    /// statements do not all appear in one retained test.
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
    /// The test is kept only because the time budget ran out.
    pub is_out_of_time: bool,
}

impl Decision {
    pub fn stopped_by(&self) -> Option<&Gate> {
        self.gates.iter().find(|gate| !gate.is_met)
    }

    /// Whether it is kept until a person confirms its removal.
    pub fn needs_confirmation(&self) -> bool {
        let is_open =
            |gate: &Gate| gate.condition == Condition::Confirmed && !matches!(gate.evidence, Evidence::KeptBy(_));
        self.stopped_by().is_some_and(is_open)
    }

    pub fn is_confirmed(&self) -> bool {
        self.gates.iter().any(|gate| gate.condition == Condition::Confirmed && gate.is_met)
    }
}

/// A person's decision about a test.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Ruling {
    /// Its id, as text.
    pub test: String,
    pub word: RulingKind,
    /// The name of the user who decided, or the pull request's number if a proposal was declined.
    pub by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum RulingKind {
    Keep,
    Confirm,
    /// The pull request that proposed it was closed unmerged.
    Declined,
}

/// The edits for one class of weak tests. A large class is split into one change set for each folder.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ChangeSet {
    /// The class's name, plus the folder's if the class was split. Safe as a file name and as a branch name.
    pub name: String,
    pub class: Class,
    /// Indexes into the pass's decisions.
    pub rows: Vec<usize>,
    /// The edits that apply only this change set to the commit.
    pub edits: Vec<FileEdit>,
    /// A patch for `git apply`. It must be applied after the patches in `follows`, which edit some of the same files.
    pub patch: String,
    pub follows: Vec<String>,
    /// `edits` as a patch, which applies without the other sets.
    pub patch_alone: String,
    /// The files that its proofs depend on: those of the replacement tests, and the production code that was covered.
    pub(super) proof_files: BTreeSet<RepoPath>,
    /// The suite with this set alone applied.
    pub after: SuiteStats,
}

impl ChangeSet {
    /// Whether a change to this file may invalidate the evidence for this change set.
    pub fn depends_on(&self, path: &RepoPath, has_tests: bool) -> bool {
        let is_shared = match FileRole::of(path) {
            FileRole::Test => !has_tests,
            FileRole::Tooling => true,
            // Any source change may restore the deleted code that an orphaned test uses.
            FileRole::Source => self.class == Class::Orphan,
            FileRole::Docs | FileRole::Dependencies | FileRole::Data => false,
        };
        is_shared || self.proof_files.contains(path) || self.edits.iter().any(|edit| edit.path == *path)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SuiteStats {
    /// The number of tests, counting each case separately.
    pub tests: usize,
    pub passed: usize,
    /// The number of covered production lines. `None` if there is no coverage map.
    pub covered_lines: Option<usize>,
    /// The time of one run, with coverage if that is available.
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
    /// Candidates that could not be proven for lack of a runner, a coverage map or time.
    pub unproven: Vec<TestId>,
    pub gaps: Vec<Gap>,
}
