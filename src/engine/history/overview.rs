//! History as people are shown it.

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

/// Where the commit has a recorded test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Line(u32),
    /// Only other commits have it.
    Removed,
    /// Only reports know it.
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
    /// Or why it was refused.
    pub tally: Result<Tally, String>,
    /// False if this run had been given it before.
    pub is_new: bool,
}
