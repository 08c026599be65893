//! Makes scratch checkouts of any commit, and checks them for a symptom.

use std::cell::{Cell, RefCell};

use super::bisect::PinnedDependencies;
use super::fix::SuiteResults;
use super::search::{RAREST_RATE, runs_to_clear};
use super::symptoms::{Observation, Symptom};
use crate::engine::index::{Index, Indexer};
use crate::engine::model::CommitId;
use crate::engine::repo::{Change, Commit, Entry, FileChange, RepoError, Repository};
use crate::engine::runs::{
    Checkout, OutOfTime, Overlay, OverlayError, PatchedCheckout, RunContext, RunError, Schedule,
};

/// Why an investigation ended early.
#[derive(Debug, thiserror::Error)]
pub enum InvestigationError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Repo(#[from] RepoError),
    /// The investigation cannot start. The message gives the cause and the remedy.
    #[error("{0}")]
    Refused(String),
    #[error("the time for this analysis ran out")]
    OutOfTime,
}

impl From<OutOfTime> for InvestigationError {
    fn from(_: OutOfTime) -> Self {
        Self::OutOfTime
    }
}

impl From<OverlayError> for InvestigationError {
    fn from(error: OverlayError) -> Self {
        match error {
            OverlayError::Run(error) => Self::Run(error),
            OverlayError::Repo(error) => Self::Repo(error),
        }
    }
}

/// What all investigations of one job share.
pub struct Investigator<'a> {
    pub repository: &'a Repository,
    pub indexer: Indexer<'a>,
    pub run_context: &'a RunContext<'a>,
    /// The confidence required for a verdict on a flaky test, below 1.
    pub confidence: f64,
    pub schedule: &'a Schedule,
    /// Called when a bisection has found its commit, before that is checked again and narrowed to hunks.
    pub on_culprit: &'a dyn Fn(&Commit),
    /// The cached results of the suite on the bad commit without any fix. Every fix is compared with this one run.
    pub unfixed: RefCell<Option<(CommitId, SuiteResults)>>,
    /// While this is set, every checkout gets these files in place of its own.
    pub pinned: RefCell<Option<PinnedDependencies>>,
}

impl Investigator<'_> {
    pub(super) fn index(&self, commit: CommitId) -> Result<Index, InvestigationError> {
        Ok(self.indexer.index(&self.repository.snapshot(commit)?)?)
    }

    /// Runs `work` in a clean checkout of the commit. The checkout reuses the build output of the previous one.
    pub(super) fn with_checkout<T>(
        &self,
        commit: CommitId,
        mut overlay: Overlay,
        work: impl FnOnce(&PatchedCheckout) -> Result<T, InvestigationError>,
    ) -> Result<T, InvestigationError> {
        let own = self.repository.snapshot(commit)?;
        let swap = |entry: &Entry| FileChange { old: Some(entry.clone()), new: None, hunks: Vec::new() };
        let mut files: Vec<FileChange> = overlay.borrowed.iter().map(swap).collect();
        let mut pinned = self.pinned.borrow().as_ref().map(|pinned| pinned.differences(&own)).unwrap_or_default();
        pinned.retain(|change| files.iter().all(|borrowed| borrowed.path() != change.path()));
        overlay.dependencies =
            pinned.iter().map(|change| (change.path().clone(), change.old.as_ref().map(|it| it.blob))).collect();
        files.append(&mut pinned);
        files.sort_by(|a, b| a.path().cmp(b.path()));
        let snapshot = own.before(&Change { base: commit, head: commit, files });
        let index = self.indexer.index(&snapshot)?;
        let checkout = Checkout::moving(self.run_context, &index, commit.short());
        let patched = PatchedCheckout::new(checkout, self.schedule, overlay);
        let result = work(&patched)?;
        patched.checkout.release();
        Ok(result)
    }

    /// Whether a commit is free of the symptom.
    pub fn is_free_of(
        &self,
        symptom: &dyn Symptom,
        commit: CommitId,
        is_intermittent: bool,
    ) -> Result<bool, InvestigationError> {
        let times = if is_intermittent { runs_to_clear(RAREST_RATE, self.confidence) } else { 1 };
        Ok(self.observe(symptom, commit, Overlay::default(), times, &Cell::new(0))? == Observation::Absent)
    }

    /// Observes up to `times` times, and stops at the first result that is not `Absent`.
    pub(super) fn observe(
        &self,
        symptom: &dyn Symptom,
        commit: CommitId,
        overlay: Overlay,
        times: u32,
        runs: &Cell<u32>,
    ) -> Result<Observation, InvestigationError> {
        let investigator = symptom.investigator().unwrap_or(self);
        investigator.with_checkout(commit, overlay, |patched| {
            for _ in 0..times {
                let observation = symptom.observe(investigator, patched)?;
                runs.set(runs.get() + 1);
                if observation != Observation::Absent {
                    return Ok(observation);
                }
            }
            Ok(Observation::Absent)
        })
    }
}
