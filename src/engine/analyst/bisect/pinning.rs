//! Lets a search run every commit with the bad commit's dependencies, so that it installs them only once.
//!
//! The result is provisional. The culprit and its parents are then run again with their own dependencies.

use std::collections::BTreeMap;

use super::bisector::Bisector;
use crate::engine::analyst::investigator::InvestigationError;
use crate::engine::analyst::symptoms::{Observation, Similarity};
use crate::engine::model::RepoPath;
use crate::engine::plan::plan_inputs;
use crate::engine::repo::{Entry, FileChange, Snapshot};
use crate::engine::tools::Ecosystem;
use crate::engine::tools::package::is_sample;

/// A shorter range is searched in hardly more runs than the confirmation takes.
const MIN_COMMITS: usize = 8;

/// The files of one commit that decide what is installed for one ecosystem.
pub struct PinnedDependencies {
    ecosystem: Ecosystem,
    files: BTreeMap<RepoPath, Entry>,
}

impl PinnedDependencies {
    fn of(ecosystem: Ecosystem, snapshot: &Snapshot) -> Self {
        // Workflows and version files choose the toolchain and the install commands.
        let of_plan = plan_inputs(snapshot).into_iter().filter_map(|(path, _)| snapshot.entry(path.as_str()));
        let of_install = snapshot.files().filter(|entry| (ecosystem.conventions.lists_dependencies)(&entry.path));
        let entries = of_plan.chain(of_install).filter(|entry| !is_sample(&entry.path.parent()));
        Self { ecosystem, files: entries.map(|entry| (entry.path.clone(), entry.clone())).collect() }
    }

    /// The files in which a commit differs: `old` is the pinned version, and `new` is the commit's own.
    pub fn differences(&self, snapshot: &Snapshot) -> Vec<FileChange> {
        let own = Self::of(self.ecosystem, snapshot).files;
        let only_own = own.keys().filter(|path| !self.files.contains_key(*path));
        let change = |path: &RepoPath| FileChange {
            old: self.files.get(path).cloned(),
            new: own.get(path).cloned(),
            hunks: Vec::new(),
        };
        self.files.keys().chain(only_own).map(change).filter(|change| change.old != change.new).collect()
    }
}

impl Bisector<'_> {
    /// Pins the dependencies if they change within the range. A flaky test is left alone, since confirming its culprit
    /// would take many runs.
    pub(super) fn pin_dependencies(&mut self) -> Result<(), InvestigationError> {
        let has_own_install = self.investigator.run_context.has_install_commands();
        let is_suitable = self.range.length() >= MIN_COMMITS && self.failure_rate() == 1.0 && !has_own_install;
        let Some(test) = self.symptom.test().filter(|test| is_suitable && !test.needs_suite) else { return Ok(()) };
        let Some(ecosystem) = Ecosystem::all().find(|it| it.extensions.contains(&test.id.file.extension())) else {
            return Ok(());
        };
        let snapshot = |node: usize| self.investigator.repository.snapshot(self.range.id(node));
        let pinned = PinnedDependencies::of(ecosystem, &snapshot(self.range.bad())?);
        let differences = pinned.differences(&snapshot(self.range.good)?);
        if differences.iter().any(|change| (ecosystem.conventions.lists_dependencies)(change.path())) {
            self.investigator.pinned.replace(Some(pinned));
        }
        Ok(())
    }

    /// Returns whether any were pinned.
    pub(super) fn unpin_dependencies(&self) -> bool {
        self.investigator.pinned.take().is_some()
    }

    /// Whether, with their own dependencies, the culprit shows the failure and all its parents pass.
    pub(super) fn holds_unpinned(&mut self, culprit: usize) -> Result<bool, InvestigationError> {
        self.visit(culprit, |_| false)?;
        if self.similarity(self.last_observation()) < Some(Similarity::Similar) {
            return Ok(false);
        }
        for parent in self.range.nodes[culprit].parents.clone() {
            self.visit(parent, |_| false)?;
            if *self.last_observation() != Observation::Absent {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
