//! Listing a suite's weak tests, and proving which of them can go.

use jiff::Timestamp;

use super::{Context, SettingsSource, WorkflowError};
use crate::engine::curator::{self, Findings, Inputs};
use crate::engine::model::CommitId;

/// Classes the tests of a commit. Nothing is run.
pub fn scan(context: &Context, commit: CommitId, settings: &SettingsSource) -> Result<Findings, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    let (settings, gaps) = settings.load(&snapshot)?;
    let indexer = context.indexer();
    let index = indexer.index(&snapshot)?;
    let history = super::history::load(context, &index)?;
    let inputs = Inputs {
        index: &index,
        indexer: &indexer,
        history: &history,
        map: None,
        protect: &settings.curator.protect,
        dead_signal_days: settings.curator.dead_signal.days,
        dead_signal_churn: settings.curator.dead_signal.churn,
        now: Timestamp::now(),
    };
    let mut findings = curator::scan(&inputs)?;
    findings.gaps.extend(gaps);
    Ok(findings)
}
