//! Where one run of one tool takes place.

use std::cell::RefCell;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use regex::bytes::{Captures, Regex};
use serde::de::DeserializeOwned;

use super::Package;
use super::executor::{Command, Ending, Environment, ExecError, Finished, Workspace};
use crate::engine::model::{Cancellation, RepoPath};

/// Why a tool gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("is not installed")]
    Missing,
    /// It ran into a limit, or was cancelled. `output` is the end of what it printed.
    #[error("{ending}")]
    Stopped { ending: Ending, output: String },
    /// It crashed, or its report cannot be read. `cause` completes "`tool` ...".
    #[error("{cause}")]
    Unreadable { cause: String, output: String },
    #[error(transparent)]
    Executor(#[from] ExecError),
}

impl ToolError {
    /// For a command that ended without a report that can be used.
    pub fn unreadable(finished: &Finished, cause: impl std::fmt::Display) -> Self {
        let cause = format!("{} and left no readable report ({cause})", finished.ending);
        Self::Unreadable { cause, output: finished.last_lines(20) }
    }
}

impl From<io::Error> for ToolError {
    fn from(error: io::Error) -> Self {
        Self::Executor(error.into())
    }
}

/// A package in an installed checkout, and a fresh folder for one run's plugins and reports.
pub struct Site<'a> {
    pub package: &'a Package,
    pub workspace: &'a dyn Workspace,
    /// From the install and the settings. Every command gets it; a command's own variables win.
    pub environment: &'a Environment,
    /// From an instrument, for the test runner that it fits.
    pub(super) runner_options: Vec<String>,
    timeout: Option<Duration>,
    cancellation: &'a Cancellation,
    scratch: PathBuf,
    last_complaint: RefCell<Option<String>>,
}

impl<'a> Site<'a> {
    pub fn new(
        package: &'a Package,
        workspace: &'a dyn Workspace,
        environment: &'a Environment,
        timeout: Option<Duration>,
        cancellation: &'a Cancellation,
    ) -> io::Result<Self> {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let scratch = workspace.aside().join(format!("run-{}", RUNS.fetch_add(1, Ordering::Relaxed)));
        workspace.write(&scratch.join(".keep"), b"")?;
        let (runner_options, last_complaint) = Default::default();
        Ok(Self { package, workspace, environment, runner_options, timeout, cancellation, scratch, last_complaint })
    }

    /// The same package, for a run with an instrument attached.
    pub(super) fn with<'b>(&'b self, environment: &'b Environment, options: Vec<String>) -> io::Result<Site<'b>> {
        let mut site = Site::new(self.package, self.workspace, environment, self.timeout, self.cancellation)?;
        site.runner_options = options;
        Ok(site)
    }

    /// This run's own folder, outside the checkout.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Writes a file into this run's own folder.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<PathBuf> {
        let file = self.scratch.join(name);
        self.workspace.write(&file, content.as_ref()).map(|()| file)
    }

    /// A path of the repository as commands see it.
    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        if path.is_root() { self.workspace.root().to_owned() } else { self.workspace.root().join(path.as_str()) }
    }

    /// The file that a tool in the package's root means by `path`. `None` if it lies outside the checkout.
    pub fn repo_path(&self, path: &str) -> Option<RepoPath> {
        self.workspace.repo_path(&self.package.root, path)
    }

    /// These files, or else the whole package, as arguments that no tool takes for options.
    pub fn targets(&self, files: Option<&[RepoPath]>) -> Vec<String> {
        let name = |file| format!("./{}", self.package.relative(file));
        files.map_or_else(|| vec![".".to_owned()], |files| files.iter().map(name).collect())
    }

    pub fn has_program(&self, program: &str) -> bool {
        self.workspace.has_program(program, self.environment)
    }

    /// Runs a command in the package's root, unless it names a folder. Any ending but an exit is an error.
    pub fn run(&self, mut command: Command) -> Result<Finished, ToolError> {
        let own = std::mem::replace(&mut command.environment, self.environment.clone());
        let folder = if command.folder.is_root() { self.package.root.clone() } else { command.folder.clone() };
        let command = Command { timeout: self.timeout, folder, ..command.within(&own) };
        let finished = self.workspace.run(&command, self.cancellation)?;
        match finished.ending {
            Ending::Exited(0) => Ok(finished),
            // A shell's and a version manager's way to say so.
            Ending::NotFound | Ending::Exited(127) => Err(ToolError::Missing),
            Ending::Exited(_) => {
                self.complain(format!("{}\n{}", finished.ending, finished.last_lines(6)));
                Ok(finished)
            }
            ending => Err(ToolError::Stopped { ending, output: finished.last_lines(20) }),
        }
    }

    /// The JSON report that a finished command wrote.
    pub fn read_json<T: DeserializeOwned>(&self, file: &Path, finished: &Finished) -> Result<T, ToolError> {
        let mut report = Vec::new();
        let read = self.workspace.open(file).and_then(|mut file| file.read_to_end(&mut report));
        read.map_err(|cause| ToolError::unreadable(finished, cause))?;
        parse_json(&report).map_err(|cause| ToolError::unreadable(finished, cause))
    }

    pub(super) fn complain(&self, complaint: String) {
        self.last_complaint.replace(Some(complaint));
    }

    /// How the last command that did not exit with 0 ended, and on further lines the end of its output.
    pub fn complaint(&self) -> Option<String> {
        self.last_complaint.borrow().clone()
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        // Reports can be large, and the checkout's disk is capped. What stays goes with the checkout.
        let _ = self.workspace.remove(&self.scratch);
    }
}

/// JavaScript and Python write half a surrogate pair where a test's text holds one. It is read as `?`.
pub(super) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").expect("a valid pattern")
    });
    let mend = |escape: &Captures| if escape.get(1).is_some() { b"?".to_vec() } else { escape[0].to_vec() };
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&ESCAPE.replace_all(json, mend)))
}
