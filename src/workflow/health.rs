//! Loads all that the dashboard shows.

use super::analyst::{self, Register};
use super::history::{self, View};
use super::{Context, SettingsSource, WorkflowError};
use crate::engine::analyst::register::Entry;
use crate::engine::analyst::risk::RiskReport;
use crate::engine::guard::Quarantine;
use crate::engine::history::Overview;
use crate::engine::model::CommitId;

pub struct Health {
    pub overview: Overview,
    pub quarantine: Vec<Quarantine>,
    pub open_regressions: Vec<Entry>,
    pub risk: RiskReport,
    /// The number of each open curation pull request, and how many tests it concerns.
    pub proposals: Vec<(u64, usize)>,
}

/// `tip` is that of the default branch.
pub fn load(
    context: &Context,
    tip: CommitId,
    branch: Option<&str>,
    source: &SettingsSource,
) -> Result<Health, WorkflowError> {
    let snapshot = context.repository.snapshot(tip)?;
    let (settings, _) = source.load(&snapshot)?;
    let index = context.indexer().index(&snapshot)?;
    let mut quarantine = context.storage.quarantine()?;
    quarantine.extend(settings.guard.quarantine.iter().map(|test| Quarantine::of_settings(test)));
    let mut open_regressions = Register::load(context, &snapshot, &settings)?.entries_of(&context.repository, tip);
    open_regressions.retain(Entry::is_open);
    Ok(Health {
        overview: history::show(context, &index, View { wanted: None, branch, has_trends: true })?,
        quarantine,
        open_regressions,
        risk: analyst::risk(context, tip, source)?,
        proposals: context.storage.open_proposals()?.iter().map(|open| (open.number, open.tests.len())).collect(),
    })
}
