//! Installs the dependencies of one side.

mod bundler;
pub(super) mod cargo;
mod composer;
mod folder;
mod go;
pub(super) mod gradle;
pub(super) mod maven;
mod node;
mod python;
mod recipe;
mod setup;

use std::time::Duration;

use self::folder::Folder;
use super::executor::{Environment, ExecError, Executor, Workspace};
use crate::engine::model::{Cancellation, RepoPath};
use crate::engine::repo::Snapshot;

/// A family of package managers, of which a package's files choose one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Ecosystem {
    Python,
    Node,
    Rust,
    Go,
    Maven,
    Gradle,
    Ruby,
    Php,
}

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
}

impl Installer<'_> {
    /// Runs the settings' `setup` commands at the root, in place of detection. Returns what the tools then need.
    pub fn set_up(&self, lines: &[String]) -> Result<Environment, InstallError> {
        setup::run(self, lines)
    }

    /// Installs a package's dependencies, or restores them from the cache. Returns what its tools then need.
    pub fn install(&self, ecosystem: Ecosystem, package: &RepoPath) -> Result<Environment, InstallError> {
        let install = match ecosystem {
            Ecosystem::Python => python::install,
            Ecosystem::Node => node::install,
            Ecosystem::Rust => cargo::install,
            Ecosystem::Go => go::install,
            Ecosystem::Maven => maven::install,
            Ecosystem::Gradle => gradle::install,
            Ecosystem::Ruby => bundler::install,
            Ecosystem::Php => composer::install,
        };
        install(&Folder { installer: self, ecosystem, path: package.clone() })
    }
}

impl From<std::io::Error> for InstallError {
    fn from(error: std::io::Error) -> Self {
        Self::Executor(error.into())
    }
}

/// For cache keys: changes when a program that this ecosystem installs or runs with does.
pub fn toolchain(executor: &dyn Executor, ecosystem: Ecosystem) -> Vec<Option<String>> {
    let programs: &[&str] = match ecosystem {
        Ecosystem::Python => &["python3", "uv", "poetry"],
        Ecosystem::Node => &["node", "npm", "pnpm", "yarn"],
        Ecosystem::Rust => &["cargo", "rustc"],
        Ecosystem::Go => &["go"],
        Ecosystem::Maven => &["java", "mvn"],
        Ecosystem::Gradle => &["java", "gradle"],
        Ecosystem::Ruby => &["ruby", "bundle"],
        Ecosystem::Php => &["php", "composer"],
    };
    programs.iter().map(|program| executor.identity(program)).collect()
}
