//! Scratch checkouts of any commit, with files laid over it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fix::SuiteResults;
use super::schedule::Schedule;
use super::search::{RAREST_RATE, runs_to_clear};
use super::symptoms::{Seen, Symptom};
use crate::engine::index::{Index, Indexer};
use crate::engine::model::{CommitId, RepoPath};
use crate::engine::repo::{Change, Entry, FileChange, RepoError, Repository};
use crate::engine::runs::{Checkout, Lab, RunError, Unit};
use crate::engine::tools::Tool;
use crate::engine::tools::executor::{ExecError, Trust};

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

/// What all investigations of one job share.
pub struct Workshop<'a> {
    pub repository: &'a Repository,
    pub indexer: Indexer<'a>,
    pub lab: &'a Lab<'a>,
    /// Whether the settings' own commands install. They may also build, so they must see the files as they will run.
    pub has_own_setup: bool,
    /// How sure a verdict on a failure that comes and goes must be, below 1.
    pub confidence: f64,
    pub schedule: &'a Schedule,
    /// Each fix of a commit is held against the same run of its suite.
    pub unfixed: RefCell<Option<(CommitId, SuiteResults)>>,
}

/// What differs from a commit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overlay {
    /// Files of another commit. The index sees them too.
    pub(super) borrowed: Vec<Entry>,
    /// New content, or none for a file to delete.
    pub(super) written: BTreeMap<RepoPath, Option<Vec<u8>>>,
}

/// One checkout. Each set of files gets a fresh one, since tools take an edit within a second for no edit.
pub struct Rig<'a> {
    pub(super) checkout: Checkout<'a>,
    pub(super) units: Vec<Unit<'a>>,
    pub(super) workshop: &'a Workshop<'a>,
    overlay: Overlay,
    is_laid: Cell<bool>,
}

impl Workshop<'_> {
    pub(super) fn index(&self, commit: CommitId) -> Result<Index, Halt> {
        Ok(self.indexer.index(&self.repository.snapshot(commit)?)?)
    }

    pub(super) fn with_rig<T>(
        &self,
        commit: CommitId,
        overlay: Overlay,
        work: impl FnOnce(&Rig) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let own = self.repository.snapshot(commit)?;
        let swap = |entry: &Entry| FileChange { old: Some(entry.clone()), new: None, hunks: Vec::new() };
        let snapshot =
            own.before(&Change { base: commit, head: commit, files: overlay.borrowed.iter().map(swap).collect() });
        let index = self.indexer.index(&snapshot)?;
        let checkout = Checkout::new(self.lab, &index, Trust::Change, commit.short());
        work(&Rig { checkout, units: self.lab.units(&snapshot), workshop: self, overlay, is_laid: Cell::new(false) })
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
        symptom.workshop().unwrap_or(self).with_rig(commit, overlay, |rig| {
            for _ in 0..times {
                let seen = symptom.look(rig)?;
                runs.set(runs.get() + 1);
                if seen != Seen::Absent {
                    return Ok(seen);
                }
            }
            Ok(Seen::Absent)
        })
    }
}

impl Rig<'_> {
    /// The commit, if nothing is laid over it.
    pub(super) fn plain_commit(&self) -> Option<CommitId> {
        (self.overlay == Overlay::default()).then(|| self.checkout.index().snapshot().commit())
    }

    /// Makes the run that `what` names, if the schedule allows it.
    pub(super) fn run<T: Serialize + DeserializeOwned>(
        &self,
        what: (&str, &str),
        work: impl FnOnce() -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        if self.workshop.schedule.is_out_of_time() {
            return Err(Halt::OutOfTime);
        }
        let borrowed: Vec<_> = self.overlay.borrowed.iter().map(|entry| (&entry.path, entry.blob)).collect();
        self.workshop
            .schedule
            .resume(&(what, self.checkout.index().snapshot().commit(), borrowed, &self.overlay.written), work)
    }

    /// Lays the overlay, before these tools first run. Detected installs are cached, so they must not see it.
    pub(super) fn prepare<'t>(
        &self,
        tools: impl IntoIterator<Item = (&'t Unit<'t>, &'t dyn Tool)>,
    ) -> Result<(), Halt> {
        if self.is_laid.replace(true) {
            return Ok(());
        }
        let Overlay { borrowed, written } = &self.overlay;
        for (unit, tool) in tools.into_iter().filter(|_| !self.workshop.has_own_setup) {
            // The run itself meets any obstacle again.
            let _ = self.checkout.with_site(unit, tool, |_| Ok(()))?;
        }
        let workspace = self.checkout.workspace()?;
        let put = |path: &RepoPath, content: Option<&[u8]>| {
            let file = Path::new(path.as_str());
            let done = content.map_or_else(|| workspace.remove(file), |content| workspace.write(file, content));
            done.map_err(|error| RunError::from(ExecError::from(error)))
        };
        for entry in borrowed {
            put(&entry.path, Some(&self.workshop.repository.read(entry.blob)?))?;
        }
        Ok(written.iter().try_for_each(|(path, content)| put(path, content.as_deref()))?)
    }
}
