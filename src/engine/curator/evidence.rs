//! Why a test is listed, and what the removal gate found. `report` puts these into words.

use jiff::Timestamp;

use super::scan::mutation_blind_spots::BlindSpot;
use crate::engine::model::{CommitId, Location, RepoPath};

/// Why a test is in its class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Redundant,
    /// `other` is the name of another test of the group.
    Fold {
        members: usize,
        other: String,
    },
    Duplicate {
        name: String,
        at: Location,
    },
    /// A guess based only on the source text: the test duplicates the test with this name.
    SameText(String),
    /// A guess based only on the source text: the test contains no word that suggests an assertion.
    NoAssertionWord,
    /// Any assertion that it has is always true.
    Trivial {
        has_assertion: bool,
        runs_code: bool,
    },
    Orphan {
        name: String,
        commit: CommitId,
        file: RepoPath,
    },
    /// The test compares a call with the same call. Holds the call's source code.
    Tautology(String),
    DeadSignal {
        days: u32,
        commits: usize,
    },
}

/// Another test, as the evidence for one test names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherTest {
    pub name: String,
    /// `None` if both tests are in the same file.
    pub file: Option<RepoPath>,
    pub line: u32,
}

/// What a mutant changes, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MutantSummary {
    pub old: String,
    pub new: String,
    /// Describes the change where `new` is hard to read.
    pub meaning: Option<&'static str>,
    pub at: Location,
}

/// How much history a test has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordLength {
    pub runs: u32,
    pub days: u32,
}

/// Something that a test uses and that line coverage does not show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Usage {
    Name(String),
    /// In a string literal.
    Character(char),
    Input(InputKind),
}

/// A kind of edge-case input. If a test is the only one to use several kinds, the first is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputKind {
    Fraction,
    LongText,
    Null,
    Negative,
    VeryLarge,
    EmptyCollection,
    EmptyText,
    Zero,
}

/// Why a test meets or misses one condition of the gate. The variants are grouped by condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    OutOfTime,

    // Exemptions
    NotExempt,
    NotEditable,
    KeptBy(String),
    DeclinedIn(String),
    Vendored,
    CaughtRegression,
    InRegister,
    NamedByScript(RepoPath),
    CoversCritical(String),
    LastOfRequirement(String),

    // History
    NeverFailed(RecordLength),
    NoFailureBefore(CommitId, RecordLength),
    PassedBothRuns,
    ShortRecord(RecordLength),
    FailedAt(Timestamp, CommitId),
    FailedWithinYear,
    FailsNow,
    Flaky,
    NotRun,

    // Coverage
    Covered {
        lines: usize,
        by: Vec<OtherTest>,
    },
    SharesAllLines,
    BrokenSince(CommitId),
    NotSeenFailing,
    ChecksExistingCode,
    NoMap,
    NeededByRemoval,
    UnreliableOriginal(OtherTest),
    SharedId,
    PartlyMeasured,
    ReadsData(RepoPath),
    CoversNothing,
    UniqueLine(Location),
    UniqueBranch(Location),
    UniqueUsage(Usage),

    // Label and flag
    NoLabel,
    Labelled(String),
    NotFlagged,
    Flagged,

    // Mutation
    /// Retained tests kill `killed` of the mutants, and the candidate kills none of the others.
    Killed {
        killed: usize,
        mutants: usize,
        by: Vec<OtherTest>,
    },
    ExactCopyOf(OtherTest),
    BlindSpot(BlindSpot),
    /// `what` completes "The line ...".
    OpaqueCode {
        at: Location,
        what: &'static str,
    },
    NotSubsumed,
    NotSubsumedAndCallsLibrary {
        at: Location,
        name: String,
    },
    FailsAlone,
    ReadsDataAlone(RepoPath),
    CannotMutate(RepoPath),
    NotUtf8(RepoPath),
    NoResult(MutantSummary),
    OnlyKiller(MutantSummary),
    OnlyKillerAfterOthers(MutantSummary),
    NoReliableKiller(MutantSummary),
    KillsNone {
        mutants: usize,
    },
    NoMutantKilledIn(RepoPath),

    // Confirmation
    ConfirmedBy(String),
    AwaitsConfirmation,

    // Trial run
    TrialPassed {
        cases: usize,
    },
    /// With a clause that gives the cause.
    UnsafeEdit(String),
    TooFewToFold,
}

impl Evidence {
    /// Whether the only objection is that no single retained test contains all the candidate's statements.
    pub fn is_not_subsumed(&self) -> bool {
        matches!(self, Self::NotSubsumed | Self::NotSubsumedAndCallsLibrary { .. })
    }
}
