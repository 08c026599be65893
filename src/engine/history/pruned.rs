//! What outlives the runs that are pruned: the curator must never take a test that caught a regression for idle.

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::{Archive, JobRun, Names};
use crate::engine::model::history::Sighting;

/// What pruned runs said of the test with one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrunedRecord {
    /// The number of its name.
    pub definition: u32,
    /// Those that the remaining runs no longer show.
    pub catches: u32,
    pub last_failure: Sighting,
    /// That of the failure's commit.
    pub position: i64,
}

/// What would be lost with the sheets from before `cutoff`. `sheets` are all of a repository, as they were stored.
pub fn summarise_pruned(names: Names, sheets: Vec<JobRun>, cutoff: Timestamp) -> Vec<PrunedRecord> {
    let positions: FxHashMap<_, _> = sheets.iter().map(|sheet| (sheet.run.commit, sheet.run.position)).collect();
    let remaining = sheets.iter().filter(|sheet| sheet.run.at >= cutoff).cloned().collect();
    let after = Archive::without_repository(names.clone(), remaining).records_of_failed_definitions();
    let before = Archive::without_repository(names, sheets).records_of_failed_definitions();
    let mut lost = Vec::new();
    for (definition, record) in before {
        let catches = record.catches.saturating_sub(after.get(&definition).map_or(0, |left| left.catches));
        let mut failures = record.failed_on.iter().chain(&record.last_failure).copied();
        // A catch is lost as soon as the pass before it goes, while its failure is still there.
        let last_failure =
            failures.rfind(|failure| failure.at < cutoff).or(record.last_failure.filter(|_| catches > 0));
        if let Some(last_failure) = last_failure {
            lost.push(PrunedRecord { definition, catches, last_failure, position: positions[&last_failure.commit] });
        }
    }
    lost
}
