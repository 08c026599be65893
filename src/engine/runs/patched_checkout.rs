//! A scratch checkout whose files can differ from its commit.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::mapping::{self, Measured};
use super::{Attempt, Checkout, OutOfTime, RunError, Schedule, SuiteRun, Unit};
use crate::engine::index::Index;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::{BlobId, CommitId, RepoPath, decode_text};
use crate::engine::repo::{Entry, RepoError};
use crate::engine::tools::executor::ExecError;
use crate::engine::tools::{Chosen, RunMode, Tool};

/// Files that differ from the commit for as long as the checkout exists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overlay {
    /// Files of another commit. The checkout's index must include them.
    pub borrowed: Vec<Entry>,
    /// Manifests and lock files of another commit, or `None` to delete one. The install sees them, and the checkout's
    /// index must include them.
    pub dependencies: BTreeMap<RepoPath, Option<BlobId>>,
    /// New content, or `None` to delete the file.
    pub written: BTreeMap<RepoPath, Option<Vec<u8>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FileEdit {
    pub path: RepoPath,
    /// `None` deletes the file.
    pub content: Option<String>,
}

/// A checkout with an [`Overlay`], with temporary [`FileEdit`]s, or both. Its runs follow a [`Schedule`].
pub struct PatchedCheckout<'a> {
    pub checkout: Checkout<'a>,
    pub units: Vec<Unit<'a>>,
    schedule: &'a Schedule,
    overlay: Overlay,
    is_overlay_applied: Cell<bool>,
}

impl<'a> PatchedCheckout<'a> {
    pub fn new(checkout: Checkout<'a>, schedule: &'a Schedule, overlay: Overlay) -> Self {
        let units = checkout.run_context.units(checkout.index().snapshot());
        Self { checkout, units, schedule, overlay, is_overlay_applied: Cell::new(false) }
    }

    pub fn index(&self) -> &'a Index {
        self.checkout.index()
    }

    /// Whether it has another commit's manifests or lock files.
    pub fn has_other_dependencies(&self) -> bool {
        !self.overlay.dependencies.is_empty()
    }

    /// The commit, if the overlay is empty.
    pub fn plain_commit(&self) -> Option<CommitId> {
        (self.overlay == Overlay::default()).then(|| self.index().snapshot().commit())
    }

    /// Does the work if the schedule allows it. `what` identifies its result after a pause.
    pub fn run<T: Serialize + DeserializeOwned, E: From<RunError> + From<OutOfTime>>(
        &self,
        what: (&str, &str),
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if self.schedule.is_out_of_time() {
            return Err(OutOfTime.into());
        }
        let borrowed: Vec<_> = self.overlay.borrowed.iter().map(|entry| (&entry.path, entry.blob)).collect();
        let Overlay { dependencies, written, .. } = &self.overlay;
        self.schedule.resume(&(what, self.index().snapshot().commit(), borrowed, dependencies, written), work)
    }

    /// Applies the overlay. Call it before these tools first run.
    ///
    /// Detected installs are cached, so they run first and see only its `dependencies`. Install commands from the settings
    /// may also build the code, so they run afterwards.
    pub fn prepare<'t>(
        &self,
        tools: impl IntoIterator<Item = (&'t Unit<'t>, &'t dyn Tool)>,
    ) -> Result<(), OverlayError> {
        if self.is_overlay_applied.replace(true) {
            return Ok(());
        }
        for (path, blob) in &self.overlay.dependencies {
            let content = blob.map(|blob| self.index().snapshot().repository().read(blob)).transpose()?;
            self.checkout.write(path, content.as_deref())?;
        }
        if self.checkout.run_context.setup.install.is_none() {
            for (unit, tool) in tools {
                // If the install fails, the run itself reports that.
                let _ = self.checkout.with_tool_context(unit, tool, |_| Ok(()))?;
            }
        }
        for entry in &self.overlay.borrowed {
            let content = self.index().snapshot().repository().read(entry.blob)?;
            self.checkout.write(&entry.path, Some(&content))?;
        }
        for (path, content) in &self.overlay.written {
            self.checkout.write(path, content.as_deref())?;
        }
        Ok(())
    }

    pub fn unit_of(&self, test_file: &RepoPath) -> Option<usize> {
        self.units.iter().position(|unit| unit.runs(test_file))
    }

    pub fn runner_name(&self, unit: usize) -> &str {
        self.units[unit].runner.map_or("", |runner| runner.name())
    }

    /// Lets more urgent work go first. Call it before a run.
    pub fn yield_point(&self) -> Result<(), RunError> {
        self.schedule.preemption.yield_point()
    }

    /// Runs the chosen tests of a unit, or all. The unit must have a runner.
    pub fn run_unit(&self, unit: usize, chosen: Option<&[Chosen]>) -> Result<Attempt<SuiteRun>, RunError> {
        self.yield_point()?;
        let unit = &self.units[unit];
        // A test that runs alone must not benefit from state left by the rest of its file or class.
        let runs_only_chosen_tests = chosen.is_some_and(|chosen| chosen.len() == 1);
        let mode = RunMode { runs_only_chosen_tests, skips_traces: true, ..RunMode::default() };
        Ok(self.checkout.run_watched(unit, unit.runner.expect("the unit has a runner"), chosen, mode)?.result)
    }

    /// Like [`Self::run_unit`], with coverage.
    pub fn measure(
        &self,
        unit: usize,
        chosen: Option<&[Chosen]>,
    ) -> Result<Attempt<(SuiteRun, CoverageMap)>, RunError> {
        self.measure_files(unit, chosen, None)
    }

    /// Like [`Self::measure`], but quicker if files are given: the map may then lack the lines of all others.
    pub fn measure_files(
        &self,
        unit: usize,
        chosen: Option<&[Chosen]>,
        files: Option<&[&RepoPath]>,
    ) -> Result<Attempt<(SuiteRun, CoverageMap)>, RunError> {
        self.yield_point()?;
        let measured = mapping::measure(&self.checkout, &self.units[unit], chosen, files)?;
        Ok(measured.map(|Measured { suite, map }| (suite, map)))
    }

    /// A file's text with its byte-order mark. `None` unless it is UTF-8, since an edit must change no other byte.
    pub fn exact_text(&self, path: &RepoPath) -> Option<String> {
        String::from_utf8(self.index().snapshot().read(path.as_str()).ok()??).ok()
    }

    /// An edit of the decoded text, with the byte-order mark that the file had.
    pub fn edit(&self, path: &RepoPath, text: Option<String>) -> Option<FileEdit> {
        let old = self.exact_text(path)?;
        let mark = &old[..old.len() - decode_text(old.as_bytes()).len()];
        Some(FileEdit { path: path.clone(), content: text.map(|text| mark.to_owned() + &text) })
    }

    /// Applies the edits, does the work, and restores the files.
    pub fn with_edits<T>(&self, edits: &[FileEdit], work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
        for edit in edits {
            self.checkout.write(&edit.path, edit.content.as_deref().map(str::as_bytes))?;
        }
        let outcome = work();
        for edit in edits {
            self.checkout.write(&edit.path, self.exact_text(&edit.path).as_deref().map(str::as_bytes))?;
        }
        outcome
    }
}

impl Checkout<'_> {
    /// Also deletes the file's compiled copies, since a tool that compares timestamps may miss a quick edit.
    pub(super) fn write(&self, path: &RepoPath, content: Option<&[u8]>) -> Result<(), RunError> {
        let (workspace, file) = (self.workspace()?, Path::new(path.as_str()));
        let language = self.index().file(path.as_str()).and_then(|file| self.index().language(file));
        let folder = language.and_then(|language| path.parent().join(language.mutation_operators()?.compiled_folder?));
        for copy in folder.map(|folder| workspace.files(Path::new(folder.as_str()))).unwrap_or_default() {
            if copy.file_name().is_some_and(|name| name.to_string_lossy().starts_with(path.stem())) {
                workspace.remove(&copy).map_err(ExecError::from)?;
            }
        }
        let written = content.map_or_else(|| workspace.remove(file), |bytes| workspace.write(file, bytes));
        Ok(written.map_err(ExecError::from)?)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OverlayError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Repo(#[from] RepoError),
}
