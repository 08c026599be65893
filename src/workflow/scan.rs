//! The scan of one change.

use super::{Comparison, WorkflowError};
use crate::engine::scan::{self, GitInfo, ScanReport};

pub fn run(comparison: &Comparison) -> Result<ScanReport, WorkflowError> {
    let repository = &comparison.context.repository;
    let git = GitInfo {
        base_name: comparison.base_name.clone(),
        merge_base: comparison.base.commit(),
        head: comparison.head.commit(),
        is_dirty: false,
        is_shallow: repository.is_shallow(),
    };
    std::thread::scope(|threads| {
        // Checking a large checkout for changes is slow, so do it in parallel: much of the scan leaves a core free.
        let is_dirty = threads.spawn(|| repository.is_dirty());
        let selection = comparison.selection()?.clone();
        let mut report = scan::scan(comparison.impact()?, &comparison.settings.scan, git, selection, comparison.map())?;
        report.git.is_dirty = is_dirty.join().unwrap_or_default();
        report.gaps.splice(0..0, comparison.gaps.clone());
        Ok(report)
    })
}
