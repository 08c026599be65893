//! Installs the dependencies of one side.

pub(super) mod folder;
pub(super) mod recipe;
mod setup;

use std::cell::RefCell;
use std::time::Duration;

pub use self::folder::Folder;
use super::Ecosystem;
use super::executor::{Environment, ExecError, Executor, Workspace};
use crate::engine::model::{Cancellation, RepoPath};
use crate::engine::repo::Snapshot;

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// `cause` is one sentence, with the remedy where there is one; `output` is the end of what was printed.
    #[error("{cause}")]
    Failed { cause: String, output: String },
    #[error("the install was cancelled")]
    Cancelled,
    #[error(transparent)]
    Executor(#[from] ExecError),
}

/// Installs into one checkout.
pub struct Installer<'a> {
    pub executor: &'a dyn Executor,
    pub workspace: &'a dyn Workspace,
    pub snapshot: &'a Snapshot,
    /// The variables of the repository's settings.
    pub environment: &'a Environment,
    pub timeout: Option<Duration>,
    pub cancellation: &'a Cancellation,
    pub notes: InstallNotes,
}

#[derive(Default)]
pub struct InstallNotes {
    /// All that the last failed command printed.
    pub(super) failed_output: RefCell<String>,
    pub left_out: RefCell<Vec<LeftOutDependency>>,
}

/// A dependency that was not installed, since it compiles against a C library that this machine lacks.
pub struct LeftOutDependency {
    pub name: String,
    /// The header or program that its build could not find.
    pub missing: String,
}

impl Installer<'_> {
    /// Runs the settings' `setup` commands at the root, in place of detection. Returns what the tools then need.
    pub fn set_up(&self, lines: &[String]) -> Result<Environment, InstallError> {
        setup::run(self, lines)
    }

    /// Installs a package's dependencies, or restores them from the cache. Returns what its tools then need.
    pub fn install(&self, ecosystem: Ecosystem, package: &RepoPath) -> Result<Environment, InstallError> {
        (ecosystem.install)(&Folder { installer: self, ecosystem, path: package.clone() })
    }
}

impl From<std::io::Error> for InstallError {
    fn from(error: std::io::Error) -> Self {
        Self::Executor(error.into())
    }
}

/// Text for cache keys, which changes when any program that this ecosystem uses changes.
pub fn toolchain(executor: &dyn Executor, ecosystem: Ecosystem) -> Vec<Option<String>> {
    ecosystem.programs.iter().map(|program| executor.identity(program.name)).collect()
}
