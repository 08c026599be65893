//! The context of one run of one tool.

use std::cell::{Cell, OnceCell, RefCell};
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
    /// The tool is installed, but needs this other program, which is not.
    #[error("needs `{0}`, which is not installed")]
    MissingProgram(String),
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
pub struct ToolContext<'a> {
    pub package: &'a Package,
    pub workspace: &'a dyn Workspace,
    /// Variables from the install and the settings. Every command gets them, but its own variables take precedence.
    pub environment: &'a Environment,
    /// Options that a coverage instrument adds to the test runner.
    pub(super) runner_options: Vec<String>,
    pub mode: RunMode,
    /// A script for bash that runs first in each command that runs tests.
    pub before_tests: Option<String>,
    timeout: Option<Duration>,
    cancellation: &'a Cancellation,
    scratch: PathBuf,
    cache_folder: OnceCell<PathBuf>,
    last_complaint: RefCell<Option<String>>,
    longest_stall: Cell<Duration>,
    last_failed_run: RefCell<Option<Finished>>,
}

/// Options for a test run, other than which tests to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunMode {
    /// The run is stopped after this long without progress.
    pub stall_limit: Option<Duration>,
    /// Only the chosen tests may run, not the rest of their files or classes.
    pub runs_only_chosen_tests: bool,
    /// Also run the steps of the test command that are no tests, such as a check of type definitions.
    pub runs_steps: bool,
    /// Only the test's own result matters. The build may skip its static checks, and accept a newer version of the
    /// language than the commit declares.
    pub is_lenient: bool,
    /// Whether to skip recording stack traces, because the caller does not need to know where a test fails or hangs.
    pub skips_traces: bool,
}

impl<'a> ToolContext<'a> {
    pub fn new(
        package: &'a Package,
        workspace: &'a dyn Workspace,
        environment: &'a Environment,
        timeout: Option<Duration>,
        cancellation: &'a Cancellation,
    ) -> io::Result<Self> {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let scratch = workspace.tool_folder().join(format!("run-{}", RUNS.fetch_add(1, Ordering::Relaxed)));
        workspace.write(&scratch.join(".keep"), b"")?;
        Ok(Self {
            package,
            workspace,
            environment,
            runner_options: Vec::new(),
            mode: RunMode::default(),
            before_tests: None,
            timeout,
            cancellation,
            scratch,
            cache_folder: OnceCell::new(),
            last_complaint: RefCell::default(),
            longest_stall: Cell::default(),
            last_failed_run: RefCell::default(),
        })
    }

    /// The same package, for a run with an instrument attached.
    pub(super) fn with<'b>(
        &'b self,
        environment: &'b Environment,
        options: Vec<String>,
    ) -> io::Result<ToolContext<'b>> {
        let mut context = ToolContext::new(self.package, self.workspace, environment, self.timeout, self.cancellation)?;
        context.runner_options = options;
        context.mode = self.mode;
        context.before_tests.clone_from(&self.before_tests);
        Ok(context)
    }

    /// This run's own folder, outside the checkout.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Where an incremental checker keeps its cache. It may hold that of another commit.
    pub fn cache_folder(&self) -> &Path {
        self.cache_folder.get().unwrap_or(&self.scratch)
    }

    pub fn use_cache_folder(&self, folder: PathBuf) {
        self.cache_folder.get_or_init(|| folder);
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

    /// Resolves a path printed by a tool that runs in the package's root. `None` if it is outside the checkout.
    pub fn repo_path(&self, path: &str) -> Option<RepoPath> {
        self.workspace.repo_path(&self.package.root, path)
    }

    /// These files, or else the whole package, as arguments that cannot be mistaken for options.
    pub fn targets(&self, files: Option<&[RepoPath]>) -> Vec<String> {
        let name = |file| format!("./{}", self.package.relative(file));
        files.map_or_else(|| vec![".".to_owned()], |files| files.iter().map(name).collect())
    }

    pub fn has_program(&self, program: &str) -> bool {
        self.workspace.has_program(program, self.environment)
    }

    /// Runs a command in the package's root, unless it names a folder. It is an error if the command does not exit by
    /// itself.
    pub fn run(&self, command: Command) -> Result<Finished, ToolError> {
        let program = command.program.clone();
        let finished = self.run_to_exit(command)?;
        match finished.ending {
            Ending::Exited(0) => Ok(finished),
            // Shells and version managers exit with 127 if a program is missing.
            Ending::Exited(127) => Err(match missing_program(&finished.stderr) {
                Some(other) if other != program => ToolError::MissingProgram(other.to_owned()),
                _ => ToolError::Missing,
            }),
            _ => {
                self.complain(format!("{}\n{}", finished.ending, finished.last_lines(6)));
                Ok(finished)
            }
        }
    }

    /// Like [`Self::run`], but the exit status is left to the caller.
    pub fn run_to_exit(&self, mut command: Command) -> Result<Finished, ToolError> {
        let own = std::mem::replace(&mut command.environment, self.environment.clone());
        let folder = if command.folder.is_root() { self.package.root.clone() } else { command.folder.clone() };
        let mut command = Command { timeout: self.timeout, folder, ..command.within(&own) };
        if let Some(watch) = &mut command.watch {
            watch.stall_limit = self.mode.stall_limit;
            if let Some(script) = &self.before_tests {
                let program = std::mem::replace(&mut command.program, "bash".to_owned());
                command.args.splice(..0, ["-c".to_owned(), format!("{script}\nexec \"$0\" \"$@\""), program]);
            }
        }
        let finished = self.workspace.run(&command, self.cancellation)?;
        self.longest_stall.set(self.longest_stall.get().max(finished.longest_stall));
        if command.watch.is_some() && !finished.succeeded() {
            self.last_failed_run.replace(Some(finished.clone()));
        }
        match finished.ending {
            Ending::Exited(_) => Ok(finished),
            Ending::NotFound => Err(ToolError::Missing),
            ending => Err(ToolError::Stopped { ending, output: finished.last_lines(20) }),
        }
    }

    /// The longest time that the tests have gone without progress.
    pub fn longest_stall(&self) -> Duration {
        self.longest_stall.get()
    }

    /// The last command that ran tests and did not exit with 0.
    pub fn last_failed_run(&self) -> Option<Finished> {
        self.last_failed_run.borrow().clone()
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

    /// Takes and clears the last failure, for a caller that can explain it.
    pub(super) fn take_complaint(&self) -> Option<String> {
        self.last_complaint.take()
    }

    /// How the last failed command ended, followed by the last lines of its output.
    pub fn complaint(&self) -> Option<String> {
        self.last_complaint.borrow().clone()
    }
}

impl Drop for ToolContext<'_> {
    fn drop(&mut self) {
        // Reports can be large, and disk space is limited. If removal fails, they are deleted with the checkout.
        let _ = self.workspace.remove(&self.scratch);
    }
}

/// The program in `sh: 1: bunx: not found`, `bash: bunx: command not found` or `env: 'bun': No such file or directory`.
fn missing_program(stderr: &str) -> Option<&str> {
    let endings = [": not found", ": command not found", ": No such file or directory"];
    let start = stderr.lines().rev().find_map(|line| endings.iter().find_map(|ending| line.strip_suffix(ending)))?;
    start.rsplit(": ").next().map(|program| program.trim_matches(['\'', '‘', '’']))
}

/// JavaScript and Python write an unpaired surrogate if a test's text has one. It is read as `?`.
pub(super) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").expect("a valid pattern")
    });
    let repair = |escape: &Captures| if escape.get(1).is_some() { b"?".to_vec() } else { escape[0].to_vec() };
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&ESCAPE.replace_all(json, repair)))
}
