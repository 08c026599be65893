//! How one commit's tests would be run.

use super::{Context, SettingsSource, WorkflowError};
use crate::engine::model::CommitId;
use crate::engine::repo::Snapshot;
use crate::engine::runs::{PlanListing, RunContext};
use crate::engine::tools::executor::Executor;

/// Describes how the commit's tests would be run. It needs an executor, but runs nothing with it.
pub fn list(
    context: &Context,
    commit: CommitId,
    settings: &SettingsSource,
    executor: &dyn Executor,
) -> Result<PlanListing, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    Ok(run_context(context, &snapshot, settings, executor)?.list_plan(&snapshot))
}

/// Whether the commit has a plan that can be carried out only under bubblewrap.
pub fn needs_isolation(
    context: &Context,
    commit: CommitId,
    settings: &SettingsSource,
    executor: &dyn Executor,
) -> Result<bool, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    Ok(run_context(context, &snapshot, settings, executor)?.needs_isolation(&snapshot))
}

fn run_context<'a>(
    context: &'a Context,
    snapshot: &Snapshot,
    settings: &SettingsSource,
    executor: &'a dyn Executor,
) -> Result<RunContext<'a>, WorkflowError> {
    let (settings, _) = settings.load(snapshot)?;
    Ok(super::guard::run_context(context, &settings.guard, executor))
}
