//! Tests that never fail, although the code that they run keeps changing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding;
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Class, Confidence, Finding};
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::curator::{Inputs, Log, has_long_record};
use crate::engine::model::RepoPath;
use crate::engine::repo::RepoError;

pub fn find(parsed_tests: &ParsedTests, inputs: &Inputs, log: &Log) -> Result<Vec<Finding>, RepoError> {
    let index = parsed_tests.index;
    let since = inputs.days_ago(inputs.dead_signal_days);
    let Some(map) = inputs.map else { return Ok(Vec::new()) };
    let quiet = index.tests().iter().enumerate().filter_map(|(place, test)| {
        let record =
            inputs.history.of(&test.id).filter(|record| has_long_record(record) && !record.has_failed_since(since))?;
        Some((place, record, map.of(&test.id)?))
    });
    let quiet: Vec<_> = quiet.collect();
    if quiet.is_empty() {
        return Ok(Vec::new());
    }
    let mut changes: FxHashMap<&RepoPath, Vec<(usize, i64)>> = FxHashMap::default();
    for (at, commit) in log.commits()?.iter().enumerate().filter(|(_, commit)| commit.time >= since.as_second()) {
        commit.files.iter().for_each(|file| changes.entry(&file.path).or_default().push((at, commit.time)));
    }
    changes.retain(|path, _| index.file(path.as_str()).is_some_and(|file| !index.is_test_code(file)));
    let mut found = Vec::new();
    for (place, record, footprint) in quiet {
        // Ignore commits made before the test's first recorded run, since it had no chance to fail on them.
        let first_run = record.period.map_or(0, |period| period.first.as_second());
        let touching = footprint.files.keys().filter_map(|file| changes.get(file)).flatten();
        let commits = touching.filter(|(_, time)| *time >= first_run).collect::<FxHashSet<_>>().len();
        if commits >= inputs.dead_signal_churn.max(1) as usize {
            let days = record.days().min(inputs.dead_signal_days);
            let reason = Reason::DeadSignal { days, commits };
            found.push(finding(index, place, Class::DeadSignal, Confidence::Medium, reason));
        }
    }
    Ok(found)
}
