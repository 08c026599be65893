//! Records test history, and loads it for the analyses.

mod artifacts;
mod ci;
mod import;
mod keep;
mod read;
mod renames;
mod show;
mod sources;

pub use artifacts::{CiArtifact, CiRun};
pub use ci::{CiResults, ci_coverage, ci_results};
pub use import::{ImportTarget, import};
pub use keep::record;
pub use read::{last_failures, load, load_only, results_at, unlisted_tests};
pub use show::{View, show};
pub use sources::Limits;

use super::WorkflowError;
use crate::engine::model::Gap;
use crate::engine::wording::HistoryGap;

/// Turns an error into a gap, for an analysis that can work without history. The cause is only logged, since it may
/// name the operator's machines.
pub(super) fn or_gap<T: Default>(result: Result<T, WorkflowError>, gaps: &mut Vec<Gap>) -> Result<T, WorkflowError> {
    let Err(WorkflowError::Unavailable(cause)) = &result else { return result };
    tracing::warn!("test history is unavailable: {cause}");
    let gap = Gap::from(HistoryGap::Unavailable);
    gaps.extend((!gaps.contains(&gap)).then_some(gap));
    Ok(T::default())
}
