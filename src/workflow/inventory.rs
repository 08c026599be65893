//! Indexes one commit, to list its endpoints or tests.

use super::{Context, SettingsSource, WorkflowError};
use crate::engine::index::Index;

/// Invalid settings are an error here too, although a listing does not use them.
pub fn index(context: &Context, head: &str, settings: &SettingsSource) -> Result<Index, WorkflowError> {
    let snapshot = context.repository.snapshot(context.repository.resolve(head)?)?;
    settings.load(&snapshot)?;
    Ok(context.indexer().index(&snapshot)?)
}
