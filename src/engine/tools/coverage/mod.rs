//! Instruments that record which code each test runs. They attach to a runner without changing the repository.

mod exclusions;
pub(super) mod lines;
mod recording;
pub(super) mod supply;

use std::path::{Path, PathBuf};

pub use exclusions::Exclusions;
pub(super) use exclusions::Extent;
pub use lines::{FileHits, LineHits, LineInstrument, LineRecorder, WantedLines};
pub use recording::{RecordedScope, Recording};
pub use supply::Supply;

use super::executor::Environment;
use super::{Chosen, Ecosystem, Runner, ToolContext, ToolError};
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::TestRun;

pub trait Instrument: Sync {
    /// Whether it can measure the runner of this name.
    fn fits(&self, runner: &str) -> bool;

    /// Writes its files into the run's scratch folder, and returns what makes the runner load them.
    fn attach(&self, context: &ToolContext, supply: Supply) -> Result<Attachment, ToolError>;

    /// Whether it sees which data files a test opens.
    fn watches_files(&self) -> bool {
        true
    }

    /// Reads what it wrote to [`recordings`] during the run.
    fn read(&self, context: &ToolContext, _run: &TestRun) -> Result<Recording, ToolError> {
        Recording::read_all(context, &recordings(context))
    }
}

#[derive(Default)]
pub struct Attachment {
    pub(super) environment: Environment,
    pub(super) runner_options: Vec<String>,
    pub(super) edits: Vec<SourceEdit>,
}

/// A file that is instrumented in the checkout, for one run.
pub(super) struct SourceEdit {
    pub path: RepoPath,
    pub original: String,
    pub instrumented: String,
}

/// Instrumented files in the checkout. Dropping it restores them.
struct EditedSources<'a> {
    context: &'a ToolContext<'a>,
    originals: Vec<(RepoPath, String)>,
}

impl<'a> EditedSources<'a> {
    fn write(context: &'a ToolContext<'a>, edits: Vec<SourceEdit>) -> Result<Self, ToolError> {
        let mut edited = Self { context, originals: Vec::new() };
        for SourceEdit { path, original, instrumented } in edits {
            edited.originals.push((path.clone(), original));
            context.workspace.write(Path::new(path.as_str()), instrumented.as_bytes())?;
        }
        Ok(edited)
    }
}

impl Drop for EditedSources<'_> {
    fn drop(&mut self) {
        for (path, text) in &self.originals {
            // If this fails, the probes stay. They do not change what the code does.
            let _ = self.context.workspace.write(Path::new(path.as_str()), text.as_bytes());
        }
    }
}

impl Attachment {
    /// The environment of the instrumented run. Also creates the folder for its [`recordings`].
    fn environment_for(&self, context: &ToolContext) -> Result<Environment, ToolError> {
        context.workspace.write(&recordings(context).join(".keep"), b"")?;
        let mut environment = context.environment.clone();
        environment.extend(&self.environment);
        environment.set("SPRAG_RECORDINGS", recordings(context).display());
        environment.set("SPRAG_ROOT", context.workspace.root().display());
        Ok(environment)
    }
}

pub struct Measurement {
    pub run: TestRun,
    /// How the runner ended, if not with 0.
    pub complaint: Option<String>,
    pub recording: Recording,
}

pub fn instrument_for(runner: &dyn Runner) -> Option<&'static dyn Instrument> {
    Ecosystem::all()
        .flat_map(|ecosystem| ecosystem.instruments)
        .copied()
        .find(|instrument| instrument.fits(runner.name()))
}

impl dyn Instrument {
    /// Runs the chosen tests, or all, once. If files are given, the others need not be measured.
    pub fn measure(
        &self,
        context: &ToolContext,
        runner: &dyn Runner,
        chosen: Option<&[Chosen]>,
        files: Option<&[&RepoPath]>,
        supply: Supply,
    ) -> Result<Measurement, ToolError> {
        let mut attachment = self.attach(context, supply)?;
        if let Some(files) = files {
            attachment.edits.retain(|edit| files.contains(&&edit.path));
            let list = context.write("files.json", serde_json::to_vec(files).expect("plain data"))?;
            attachment.environment.set("SPRAG_ONLY_FILES", list.display());
        }
        let environment = attachment.environment_for(context)?;
        let _edited = EditedSources::write(context, attachment.edits)?;
        let measured = context.with(&environment, attachment.runner_options)?;
        let run = runner.run(&measured, chosen)?;
        Ok(Measurement { complaint: measured.complaint(), recording: self.read(context, &run)?, run })
    }
}

/// The folder into which each process of a run writes a file of its own.
pub(super) fn recordings(context: &ToolContext) -> PathBuf {
    context.scratch().join("recordings")
}

/// The error for a run whose coverage cannot be measured. `cause` should also say how to fix it.
pub(super) fn unmeasurable(cause: impl std::fmt::Display, output: String) -> ToolError {
    ToolError::Unreadable { cause: format!("cannot be measured: {cause}"), output }
}

/// The value of a variable from the settings, with more appended.
pub(super) fn appended(context: &ToolContext, variable: &str, separator: &str, more: &str) -> String {
    context.environment.variables.get(variable).map_or_else(|| more.to_owned(), |own| format!("{own}{separator}{more}"))
}
