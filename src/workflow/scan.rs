//! The scan of one change.

use super::{Comparison, WorkflowError, history, map};
use crate::engine::scan::{self, Evidence, GitInfo, ScanReport};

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
        // Looking at every file of a large checkout takes a while, and much of the scan leaves a core free.
        let is_dirty = threads.spawn(|| repository.is_dirty());
        let (impact, settings) = (comparison.impact()?, &comparison.settings.scan);
        let mut gaps = comparison.gaps.clone();
        let map = history::or_gap(map::load_for_selection(&comparison.context, &comparison.base, settings), &mut gaps)?;
        let last_failures = history::or_gap(history::last_failures(comparison), &mut gaps)?;
        let mut report =
            scan::scan(impact, settings, git, Evidence { map: map.as_ref(), last_failures: &last_failures })?;
        report.git.is_dirty = is_dirty.join().unwrap_or_default();
        report.gaps.splice(0..0, gaps);
        Ok(report)
    })
}
