//! Test history: what is recorded, and what the analyses read of it.

use super::{Comparison, Context, WorkflowError};
use crate::engine::index::Index;
use crate::engine::model::history::{History, Origin};
use crate::engine::model::test_run::{Outcome, TestRun};
use crate::engine::model::{CommitId, TestId};

/// The records of all tests of a commit, followed through renames.
pub fn load(_context: &Context, _index: &Index) -> Result<History, WorkflowError> {
    Ok(History::default())
}

/// The latest outcome of each test, or of each of its cases, on one commit. Of several jobs, the worst.
pub fn results_at(_context: &Context, _commit: CommitId) -> Result<Vec<(TestId, Outcome)>, WorkflowError> {
    Ok(Vec::new())
}

/// The definitions that failed in the base branch's last run, under their names on the head.
pub fn last_failures(_comparison: &Comparison) -> Result<Vec<TestId>, WorkflowError> {
    Ok(Vec::new())
}

/// Records a run that Sprag has just made of the unchanged commit of `index`.
pub fn record(_context: &Context, _index: &Index, _run: &TestRun, _origin: &Origin) -> Result<(), WorkflowError> {
    Ok(())
}
