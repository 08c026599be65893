//! Finds a test's results in a run.

use rustc_hash::FxHashMap;

use crate::engine::model::test_run::{TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};

/// The results of each test's cases, by the test's id without a case.
pub fn by_definition(run: &TestRun) -> FxHashMap<TestId, Vec<&TestResult>> {
    let mut results: FxHashMap<TestId, Vec<&TestResult>> = FxHashMap::default();
    run.results.iter().for_each(|result| results.entry(result.id.definition()).or_default().push(result));
    results
}

pub fn fails_to_load(run: &TestRun, file: &RepoPath) -> bool {
    run.load_failures.iter().any(|load| file.is_under(load.scope.as_str()))
}
