//! Tracks how often the test selection would have missed a regression in this repository.

use std::collections::BTreeSet;

use crate::engine::guard::{GuardReport, Select, SelectionRecord};
use crate::engine::model::TestId;
use crate::workflow::{Comparison, WorkflowError};

/// If the whole suite ran, records whether the selection included each regressed test. Returns the totals so far.
pub fn selection_record(comparison: &Comparison, report: &GuardReport) -> Result<SelectionRecord, WorkflowError> {
    let storage = &comparison.context.storage;
    let regressed: BTreeSet<TestId> =
        report.tests.regressions.iter().map(|test| test.id.definition()).filter(|id| !id.is_step()).collect();
    let mut missed_here = Vec::new();
    if comparison.settings.guard.select == Select::All && !regressed.is_empty() {
        let selection = comparison.selection()?;
        let selected: BTreeSet<&TestId> = selection.tests.iter().map(|test| &test.id).collect();
        let head = comparison.impact()?.head();
        // If the runner's name for a test differs from the source's, the test is selected through its file.
        let runs_with_its_file =
            |test: &TestId| head.test(test).is_none() && selected.iter().any(|at| at.file == test.file);
        let is_selected =
            |test: &TestId| !selection.is_sufficient() || selected.contains(test) || runs_with_its_file(test);
        let trials: Vec<_> = regressed.iter().map(|test| (test.clone(), is_selected(test))).collect();
        storage.record_selection_trials(report.base, trials)?;
        missed_here.extend(regressed.into_iter().filter(|test| !is_selected(test)));
    }
    let (regressions, missed) = storage.selection_misses()?;
    let is_in_use = comparison.settings.guard.select == Select::Scan;
    Ok(SelectionRecord { regressions, missed, missed_here, is_in_use })
}
