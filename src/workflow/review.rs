//! Scan, scope and guard of one change, in one go.

use super::{Comparison, WorkflowError};
use crate::config::repository::Stage;
use crate::engine::guard::GuardReport;
use crate::engine::scan::ScanReport;
use crate::engine::scope::ScopeReport;
use crate::engine::tools::executor::Executor;

/// A stage that the settings leave out has no report.
pub struct Review {
    pub scan: Option<ScanReport>,
    pub scope: Option<ScopeReport>,
    pub guard: Option<GuardReport>,
}

pub fn run(
    comparison: &Comparison,
    executor: &dyn Executor,
    request: super::guard::Request,
) -> Result<Review, WorkflowError> {
    let runs = |stage| comparison.settings.runs(stage);
    // Run the guard first, so that the scope finds its results in history.
    let guard = runs(Stage::Guard).then(|| super::guard::run(comparison, executor, request)).transpose()?;
    let failing = guard.iter().flat_map(|guard| guard.tests.failing()).cloned().collect();
    let waived = guard.iter().flat_map(|guard| &guard.tests.quarantined).map(|test| test.id.clone()).collect();
    let inputs = super::scope::Inputs { failing, waived, ..Default::default() };
    Ok(Review {
        scan: runs(Stage::Scan).then(|| super::scan::run(comparison)).transpose()?,
        scope: runs(Stage::Scope).then(|| super::scope::run(comparison, &inputs)).transpose()?,
        guard,
    })
}
