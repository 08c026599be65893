//! The summary that is kept of pruned runs, so that the curator never mistakes a test that caught a regression for a
//! useless one.

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::{Archive, JobRun, Names};
use crate::engine::model::history::Occurrence;

/// The summary of pruned runs for one test name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PrunedRecord {
    /// The number of its name.
    pub definition: u32,
    /// The catches that the remaining runs no longer show.
    pub catches: u32,
    pub last_failure: Occurrence,
    /// The position of the failure's commit.
    pub position: i64,
}

/// Summarises what pruning the job runs before `cutoff` would lose. `job_runs` are all of a repository's, in stored
/// order.
pub fn summarise_pruned(names: Names, job_runs: Vec<JobRun>, cutoff: Timestamp) -> Vec<PrunedRecord> {
    let positions: FxHashMap<_, _> =
        job_runs.iter().map(|job_run| (job_run.run.commit, job_run.run.position)).collect();
    let remaining = job_runs.iter().filter(|job_run| job_run.run.at >= cutoff).cloned().collect();
    let after = Archive::without_repository(names.clone(), remaining).records_of_failed_definitions();
    let before = Archive::without_repository(names, job_runs).records_of_failed_definitions();
    let mut lost = Vec::new();
    for (definition, record) in before {
        let catches = record.catches.saturating_sub(after.get(&definition).map_or(0, |left| left.catches));
        let mut failures = record.failed_on.iter().chain(&record.last_failure).copied();
        // Pruning the pass that precedes a failure loses the record of a caught regression, even if the failure itself
        // is kept.
        let last_failure =
            failures.rfind(|failure| failure.at < cutoff).or(record.last_failure.filter(|_| catches > 0));
        if let Some(last_failure) = last_failure {
            lost.push(PrunedRecord { definition, catches, last_failure, position: positions[&last_failure.commit] });
        }
    }
    lost
}
