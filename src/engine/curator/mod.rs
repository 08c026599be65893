//! Decides which tests to keep, rewrite, fold or remove, and gives the evidence. The default is to keep.
//!
//! `scan` classifies tests without running anything. A *pass* runs the suite, puts each candidate through the removal
//! *gate*, and builds patches. To *fold* tests is to merge them into one parametrised test.

mod decision;
mod evidence;
mod finding;
mod parsed_tests;
mod pass;
mod scan;

use std::sync::OnceLock;

pub use decision::{Action, ChangeSet, Condition, Curation, Decision, Gate, Pass, Ruling, RulingKind, SuiteStats};
pub use evidence::{Evidence, InputKind, MutantSummary, OtherTest, Reason, RecordLength, Usage};
pub use finding::{Class, Confidence, Finding, Findings};
use jiff::{SignedDuration, Timestamp};
pub use pass::{PassError, PassOptions, run as pass};
pub use scan::mutation_blind_spots::BlindSpot;

use self::parsed_tests::ParsedTests;
use crate::engine::index::{BUILT_IN_LABELS, FileRole, Index, Indexer, protective_label};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::history::{History, TestRecord};
use crate::engine::model::words::words;
use crate::engine::repo::{RepoError, Snapshot, Touched};

/// The minimum history, of the repository and of the test, for any decision that relies on history.
pub const MIN_DAYS: u32 = 90;
pub const MIN_RUNS: u32 = 30;
/// How far back deletions and churn are looked for.
const MAX_COMMITS: usize = 2_000;

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub index: &'a Index,
    /// Indexes the commits before a deletion.
    pub indexer: &'a Indexer<'a>,
    pub history: &'a History,
    pub map: Option<&'a CoverageMap>,
    /// Protective labels beside the built-in ones.
    pub protect: &'a [String],
    pub dead_signal_days: u32,
    pub dead_signal_churn: u32,
    pub now: Timestamp,
}

/// Classifies the tests without running anything.
pub fn scan(inputs: &Inputs) -> Result<Findings, RepoError> {
    scan::classify(&ParsedTests::new(inputs.index), inputs)
}

impl Inputs<'_> {
    /// The label that protects a test, if any. A function name cannot contain `@`, so a name that contains the label's
    /// words also counts.
    fn label_of(&self, test: usize) -> Option<String> {
        let id = &self.index.tests()[test].id;
        let spaced = |text: &str| words(text).fold(" ".to_owned(), |all, word| all + &word.to_lowercase() + " ");
        let is_in_name =
            |label: &&str| !id.name.contains(' ') && spaced(&id.name).contains(&spaced(label)) && spaced(label) != " ";
        let mut labels = BUILT_IN_LABELS.into_iter().chain(self.protect.iter().map(String::as_str));
        protective_label(self.index, id, self.protect).or_else(|| labels.find(is_in_name).map(str::to_owned))
    }

    fn days_ago(&self, days: u32) -> Timestamp {
        self.now.checked_sub(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(Timestamp::MIN)
    }
}

fn has_long_record(record: &TestRecord) -> bool {
    record.days() >= MIN_DAYS && record.runs >= MIN_RUNS
}

/// The recent commits, without their changes to test folders. Read on first use.
struct Log<'a> {
    snapshot: &'a Snapshot,
    commits: OnceLock<Vec<Touched>>,
}

impl<'a> Log<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, commits: OnceLock::new() }
    }

    fn commits(&self) -> Result<&[Touched], RepoError> {
        if let Some(commits) = self.commits.get() {
            return Ok(commits);
        }
        let may_hold_code = |folder: &str| FileRole::of(&RepoPath::new(format!("{folder}any"))) != FileRole::Test;
        let commits =
            self.snapshot.repository().recent_changes_in(self.snapshot.commit(), MAX_COMMITS, &may_hold_code)?;
        Ok(self.commits.get_or_init(|| commits))
    }
}
