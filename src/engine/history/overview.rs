//! Test history, prepared for display.

use jiff::Timestamp;

use super::{Day, RunInfo, Tally, TestTrend};
use crate::engine::model::history::{Period, TestRecord};
use crate::engine::model::{Gap, TestId};

#[derive(Debug, Default)]
pub struct Overview {
    pub period: Option<Period>,
    pub runs: usize,
    /// In the order of their ids.
    pub tests: Vec<Shown>,
    /// The branch that contains the commit. It may be empty.
    pub branch: String,
    /// This, `periods` and each test's `trend` are empty unless trends were asked for.
    pub days: Vec<Day>,
    pub periods: Vec<Timestamp>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug)]
pub struct Shown {
    pub id: TestId,
    pub place: Place,
    pub former_ids: Vec<TestId>,
    pub record: TestRecord,
    /// It failed in the last run on this commit or before it.
    pub is_broken: bool,
    pub trend: TestTrend,
}

impl Shown {
    pub fn new(id: TestId, place: Place) -> Self {
        Self {
            id,
            place,
            former_ids: Vec::new(),
            record: TestRecord::default(),
            is_broken: false,
            trend: TestTrend::default(),
        }
    }
}

/// Where a recorded test is in the commit, if it is there at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Line(u32),
    /// It exists only in other commits.
    Removed,
    /// It appears in reports, but was never found in the repository.
    Unjoined,
}

#[derive(Debug)]
pub struct Imported {
    pub run: RunInfo,
    pub files: Vec<ImportedFile>,
    pub coverage: Vec<ImportedCoverage>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug)]
pub struct ImportedFile {
    pub path: String,
    /// The report's counts, or why it was refused.
    pub tally: Result<Tally, String>,
    /// False if the report was already imported for this run.
    pub is_new: bool,
}

#[derive(Debug, serde::Serialize)]
pub struct ImportedCoverage {
    pub path: String,
    /// How many of the commit's files it has lines of.
    pub files: usize,
    pub is_new: bool,
}
