//! Scratch checkouts of any commit, with files laid over it.

use std::cell::{Cell, RefCell};

use super::fix::SuiteResults;
use super::search::{RAREST_RATE, runs_to_clear};
use super::symptoms::{Seen, Symptom};
use crate::engine::index::{Index, Indexer};
use crate::engine::model::CommitId;
use crate::engine::repo::{Change, Entry, FileChange, RepoError, Repository};
use crate::engine::runs::{Checkout, Lab, OutOfTime, Overlay, OverlayError, PatchedCheckout, RunError, Schedule};
use crate::engine::tools::executor::Trust;

/// What ends an investigation early.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Repo(#[from] RepoError),
    /// The cause and the remedy.
    #[error("{0}")]
    Refused(String),
    #[error("the time for this analysis ran out")]
    OutOfTime,
}

impl From<OutOfTime> for Halt {
    fn from(_: OutOfTime) -> Self {
        Self::OutOfTime
    }
}

impl From<OverlayError> for Halt {
    fn from(error: OverlayError) -> Self {
        match error {
            OverlayError::Run(error) => Self::Run(error),
            OverlayError::Repo(error) => Self::Repo(error),
        }
    }
}

/// What all investigations of one job share.
pub struct Workshop<'a> {
    pub repository: &'a Repository,
    pub indexer: Indexer<'a>,
    pub lab: &'a Lab<'a>,

    /// How sure a verdict on a failure that comes and goes must be, below 1.
    pub confidence: f64,
    pub schedule: &'a Schedule,
    /// Each fix of a commit is held against the same run of its suite.
    pub unfixed: RefCell<Option<(CommitId, SuiteResults)>>,
}

impl Workshop<'_> {
    pub(super) fn index(&self, commit: CommitId) -> Result<Index, Halt> {
        Ok(self.indexer.index(&self.repository.snapshot(commit)?)?)
    }

    /// Does the work in a new checkout. A reused one could be stale, since tools miss an edit made within a second.
    pub(super) fn with_rig<T>(
        &self,
        commit: CommitId,
        overlay: Overlay,
        work: impl FnOnce(&PatchedCheckout) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let own = self.repository.snapshot(commit)?;
        let swap = |entry: &Entry| FileChange { old: Some(entry.clone()), new: None, hunks: Vec::new() };
        let snapshot =
            own.before(&Change { base: commit, head: commit, files: overlay.borrowed.iter().map(swap).collect() });
        let index = self.indexer.index(&snapshot)?;
        let checkout = Checkout::new(self.lab, &index, Trust::Change, commit.short());
        work(&PatchedCheckout::new(checkout, self.schedule, overlay))
    }

    /// Whether a commit is free of the symptom.
    pub fn is_free_of(&self, symptom: &dyn Symptom, commit: CommitId, is_intermittent: bool) -> Result<bool, Halt> {
        let times = if is_intermittent { runs_to_clear(RAREST_RATE, self.confidence) } else { 1 };
        Ok(self.look(symptom, commit, Overlay::default(), times, &Cell::new(0))? == Seen::Absent)
    }

    /// Looks until the symptom has been absent so many times, or anything else is seen.
    pub(super) fn look(
        &self,
        symptom: &dyn Symptom,
        commit: CommitId,
        overlay: Overlay,
        times: u32,
        runs: &Cell<u32>,
    ) -> Result<Seen, Halt> {
        let workshop = symptom.workshop().unwrap_or(self);
        workshop.with_rig(commit, overlay, |rig| {
            for _ in 0..times {
                let seen = symptom.look(workshop, rig)?;
                runs.set(runs.get() + 1);
                if seen != Seen::Absent {
                    return Ok(seen);
                }
            }
            Ok(Seen::Absent)
        })
    }
}
