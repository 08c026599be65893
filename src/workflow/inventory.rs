//! What one commit holds.

use super::{Context, SettingsSource, WorkflowError};
use crate::engine::index::Index;

/// Mistakes in the settings are refused here too, though a listing depends on none of them.
pub fn index(context: &Context, head: &str, settings: &SettingsSource) -> Result<Index, WorkflowError> {
    let snapshot = context.repository.snapshot(context.repository.resolve(head)?)?;
    settings.load(&snapshot)?;
    Ok(context.indexer().index(&snapshot)?)
}
