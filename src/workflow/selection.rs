//! Loads the results of earlier runs, and selects the tests that a change needs.

use super::{Comparison, WorkflowError, history, map};
use crate::engine::model::coverage::CoverageMap;
use crate::engine::selection::{self, Evidence, Selection};

/// Use [`Comparison::selection`], which keeps the result.
pub(super) fn compute(comparison: &Comparison) -> Result<(Selection, Option<CoverageMap>), WorkflowError> {
    let impact = comparison.impact()?;
    let depends = &comparison.settings.scan.depends;
    let mut gaps = Vec::new();
    let map = history::or_gap(map::load_for_selection(&comparison.context, &comparison.base, depends), &mut gaps)?;
    let last_failures = history::or_gap(history::last_failures(comparison), &mut gaps)?;
    let unlisted = history::or_gap(history::unlisted_tests(comparison), &mut gaps)?;
    let evidence = Evidence { map: map.as_ref(), last_failures: &last_failures, unlisted: &unlisted };
    let mut selection = selection::select(impact, depends, evidence)?;
    selection.gaps.extend(gaps);
    Ok((selection, map))
}
