//! The interface through which the engine runs commands, in a scratch checkout and with limits. It hides the sandbox.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, iter};

use serde::{Deserialize, Serialize};

use super::provision::{ProvisionError, Service, ServiceRequest, Toolchain, ToolchainRequest};
use crate::engine::model::{CacheKey, Cancellation, Gap, RepoPath, decode_text};
use crate::engine::repo::{RepoError, Snapshot};

/// Runs the code of one repository, on behalf of one change.
pub trait Executor: Send + Sync {
    /// A fresh checkout of the commit, with its submodules, its LFS objects and a git folder of its own.
    fn check_out(&self, snapshot: &Snapshot, trust: Trust) -> Result<Box<dyn Workspace>, ExecError>;

    /// Text for cache keys that changes when the program on `PATH` does. `None` if there is no such program.
    fn identity(&self, program: &str) -> Option<String>;

    /// Whether commands run under bubblewrap.
    fn is_isolated(&self) -> bool;

    /// Whether the machine has a processor core that nothing is using now.
    fn has_free_core(&self) -> bool;

    /// An installed one that fits, else one from the shared cache or conda-forge. Later commands see it, read-only.
    fn toolchain(&self, request: &ToolchainRequest, cancellation: &Cancellation) -> Result<Toolchain, ProvisionError>;
}

/// Whose code a checkout holds, which decides who may reuse what it installs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trust {
    /// A commit of the base branch. What it caches can be reused by every change.
    Base,
    /// The change under review. What it caches can be reused only by this change.
    #[default]
    Change,
}

/// A scratch checkout, deleted when dropped.
///
/// Paths are those that commands see: absolute below [`Self::root`], [`Self::tool_folder`] or [`Self::home`], or
/// relative to the root.
/// No file operation follows a link.
pub trait Workspace: Send + Sync {
    /// The top of the checkout, as it appears in the output of commands.
    fn root(&self) -> &Path;

    /// A writable folder outside the checkout, for plugins, reporters and reports.
    fn tool_folder(&self) -> &Path;

    /// The `HOME` of sandboxed commands. `None` without a sandbox: commands then use the user's home, caches and
    /// network.
    fn home(&self) -> Option<PathBuf>;

    /// What the checkout lacks, such as a submodule that was never fetched.
    fn gaps(&self) -> &[Gap];

    /// Creates or replaces a file, and the folders above it.
    fn write(&self, file: &Path, content: &[u8]) -> io::Result<()>;

    /// Deletes a file or a whole folder, if it is there.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Whether anything exists at this path, even a link.
    fn exists(&self, path: &Path) -> bool;

    /// Streams a regular file. One over the operator's limit for reports is an error that names the limit.
    fn open(&self, file: &Path) -> io::Result<Box<dyn BufRead + Send>>;

    /// The regular files below a folder, at any depth, absolute and sorted. None if there is no such folder.
    fn files(&self, folder: &Path) -> Vec<PathBuf>;

    /// Whether a command with this environment would find the program.
    fn has_program(&self, program: &str, environment: &Environment) -> bool;

    /// Runs a command to its end. Nothing that it started outlives the call.
    fn run(&self, command: &Command, cancellation: &Cancellation) -> Result<Finished, ExecError>;

    /// Caches these files and folders as they are now. The checkout's [`Trust`] decides who can restore them.
    fn keep(&self, key: &CacheKey, paths: &[PathBuf]);

    /// Restores a private copy of what was cached under this key. Returns false if there is nothing usable.
    fn restore(&self, key: &CacheKey) -> bool;

    /// Marks these paths, and what was cached or restored under this key, to be kept by [`Self::move_to`].
    fn carry_over(&self, key: &CacheKey, paths: &[PathBuf]);

    /// Turns this into a fresh checkout of another commit, at the same path. It keeps only the ecosystems' downloads
    /// and builds, and what [`Self::carry_over`] has marked. A file with unchanged content keeps its time.
    fn move_to(&mut self, snapshot: &Snapshot) -> Result<(), ExecError>;

    /// Starts an empty server that every later command of this checkout reaches on its loopback. Only under bubblewrap.
    fn start_service(&self, request: &ServiceRequest, cancellation: &Cancellation) -> Result<Service, ProvisionError>;

    /// Remembers the services' data as it is now, after the preparation.
    fn save_service_data(&self) -> Result<(), ProvisionError>;

    /// Puts that data back, if any command has run since. Called before each run of the tests.
    fn reset_service_data(&self) -> Result<(), ProvisionError>;
}

impl dyn Workspace + '_ {
    /// A small file's text, where an unreadable file means the same as an absent one.
    pub fn text(&self, file: &Path) -> Option<String> {
        let mut bytes = Vec::new();
        self.open(file).ok()?.take(64 << 20).read_to_end(&mut bytes).ok()?;
        Some(decode_text(&bytes).into_owned())
    }

    /// Resolves a path printed by a tool that runs in `folder`. `None` if it is outside the checkout.
    pub fn repo_path(&self, folder: &RepoPath, path: &str) -> Option<RepoPath> {
        match Path::new(path).strip_prefix(self.root()) {
            Ok(inside) => RepoPath::root().join(inside.to_str()?),
            Err(_) if path.starts_with('/') => None,
            Err(_) => folder.join(path),
        }
    }
}

/// What a command gets on top of the executor's own `PATH`, `HOME`, `TMPDIR`, locale and `CI=true`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Environment {
    /// Searched before the executor's `PATH`.
    pub path: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

impl Environment {
    pub fn set(&mut self, name: &str, value: impl fmt::Display) {
        self.variables.insert(name.to_owned(), value.to_string());
    }

    /// Adds another environment, which wins where the two differ.
    pub fn extend(&mut self, other: &Self) {
        self.path.splice(..0, other.path.iter().cloned());
        self.variables.extend(other.variables.clone());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    /// The command's own loopback, and nothing else.
    #[default]
    Loopback,
    /// Also the package hosts that the operator allows. For installs only.
    PackageHosts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// A name to look up on `PATH`, or a path, which may be relative to `folder`.
    pub program: String,
    pub args: Vec<String>,
    /// The working folder.
    pub folder: RepoPath,
    pub environment: Environment,
    /// Capped at the operator's limit. `None` means the operator's default.
    pub timeout: Option<Duration>,
    pub network: Network,
    /// A file to stream standard output to, for tools that print their report. Unlike captured output, it is not
    /// truncated.
    pub stdout_file: Option<PathBuf>,
    /// Set for the command that runs the tests, so that a hang is noticed before the time-out.
    pub watch: Option<Watch>,
}

/// How to tell that a command is still making progress.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// A file that grows as tests start and end. With none, any output counts as progress.
    pub progress_file: Option<PathBuf>,
    /// The command is stopped after this long without progress.
    pub stall_limit: Option<Duration>,
    /// Its processes print their stacks on SIGQUIT, so they get that signal before they are killed.
    pub dumps_stack_on_quit: bool,
}

impl Watch {
    pub fn file(progress_file: PathBuf) -> Self {
        Self { progress_file: Some(progress_file), ..Self::default() }
    }

    pub fn with_stack_dump(self) -> Self {
        Self { dumps_stack_on_quit: true, ..self }
    }
}

impl Command {
    pub fn new(program: impl Into<String>) -> Self {
        Self { program: program.into(), ..Self::default() }
    }

    /// A line from the repository's settings.
    pub fn shell(line: &str) -> Self {
        Self::new("sh").args(["-c", line])
    }

    pub fn arg(mut self, arg: impl fmt::Display) -> Self {
        self.args.push(arg.to_string());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn in_folder(self, folder: &RepoPath) -> Self {
        Self { folder: folder.clone(), ..self }
    }

    pub fn env(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.environment.set(name, value);
        self
    }

    pub fn within(mut self, environment: &Environment) -> Self {
        self.environment.extend(environment);
        self
    }

    pub fn stdout_to(self, file: impl Into<PathBuf>) -> Self {
        Self { stdout_file: Some(file.into()), ..self }
    }

    pub fn watched(self, watch: Watch) -> Self {
        Self { watch: Some(watch), ..self }
    }
}

/// The program and its arguments, quoted for a shell.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = iter::once(&self.program).chain(&self.args);
        let quoted: Vec<_> = words.map(|word| shlex::try_quote(word).unwrap_or_default()).collect();
        f.write_str(&quoted.join(" "))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    pub ending: Ending,
    /// Known secrets are masked. If the output exceeds the limit, its middle is cut out.
    pub stdout: String,
    pub stderr: String,
    pub duration: Duration,
    /// The longest time without progress. Zero unless the command was watched.
    pub longest_stall: Duration,
    /// Hosts that the command asked the proxy for, and that the operator does not allow.
    pub refused_hosts: Vec<String>,
}

impl Finished {
    /// For a command that never started.
    pub fn unstarted(ending: Ending) -> Self {
        Self {
            ending,
            stdout: String::new(),
            stderr: String::new(),
            duration: Duration::ZERO,
            longest_stall: Duration::ZERO,
            refused_hosts: Vec::new(),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// The last lines of standard output and of standard error, to show why a command failed.
    pub fn last_lines(&self, count: usize) -> String {
        let ends = [&self.stdout, &self.stderr].map(|text| {
            let lines: Vec<&str> = text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).collect();
            lines.into_iter().rev()
        });
        ends.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// A process killed by a signal has status 128 plus the signal's number, as in a shell.
    Exited(i32),
    /// Stopped after this long.
    TimedOut(Duration),
    /// Stopped after this long without progress.
    Stalled(Duration),
    OverLimit(Limit),
    Cancelled,
    /// There is no such program.
    NotFound,
}

/// Completes "`program` ...", with the remedy where there is one.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::TimedOut(limit) => {
                write!(f, "timed out after {} s; if it needs longer, raise `guard.timeout`", limit.as_secs())
            }
            Self::Stalled(limit) => write!(f, "was stopped after {} s without progress", limit.as_secs()),
            Self::OverLimit(limit) => write!(f, "was stopped at {limit}"),
            Self::Cancelled => f.write_str("was cancelled"),
            Self::NotFound => f.write_str("is not installed"),
        }
    }
}

/// A cap that a command ran into, with its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Memory { bytes: u64 },
    Processes { count: u64 },
    Disk { bytes: u64 },
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, variable) = match self {
            Self::Memory { bytes } => (format!("memory limit of {} MB", bytes >> 20), "SPRAG_MAX_MEMORY_MB"),
            Self::Processes { count } => (format!("limit of {count} processes"), "SPRAG_MAX_PROCESSES"),
            Self::Disk { bytes } => (format!("disk limit of {} MB", bytes >> 20), "SPRAG_MAX_DISK_MB"),
        };
        write!(f, "the {what}, which the operator can raise with {variable}")
    }
}

/// A failure in Sprag itself, not caused by the repository's code.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    /// The cause and the remedy.
    #[error("the sandbox is not available: {0}")]
    Unavailable(String),
    #[error(transparent)]
    Checkout(#[from] RepoError),
    #[error("could not use the scratch folder: {0}. Check the free space and the permissions of SPRAG_DATA_DIR")]
    Scratch(#[from] io::Error),
}
