//! Test history, prepared for display.

use super::{RunInfo, Tally};
use crate::engine::model::history::{Period, TestRecord};
use crate::engine::model::{Gap, TestId};

#[derive(Debug, Default)]
pub struct Overview {
    pub period: Option<Period>,
    pub runs: usize,
    /// In the order of their ids.
    pub tests: Vec<Shown>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug)]
pub struct Shown {
    pub id: TestId,
    pub place: Place,
    pub former_ids: Vec<TestId>,
    pub record: TestRecord,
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
