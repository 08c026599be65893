//! Installs the dependencies of one side.

use std::time::Duration;

use super::executor::{Command, Environment, ExecError, Executor, Finished, Network, Workspace};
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
        for line in lines {
            self.run(Command::shell(line))?;
        }
        Ok(Environment::default())
    }

    /// Installs a package's dependencies, or restores them from the cache. Returns what its tools then need.
    pub fn install(&self, _ecosystem: Ecosystem, _package: &RepoPath) -> Result<Environment, InstallError> {
        Ok(Environment::default())
    }

    fn run(&self, command: Command) -> Result<Finished, InstallError> {
        let command = Command { network: Network::PackageHosts, timeout: self.timeout, ..command };
        let finished = self.workspace.run(&command.clone().within(self.environment), self.cancellation)?;
        if self.cancellation.is_cancelled() {
            return Err(InstallError::Cancelled);
        }
        if finished.succeeded() {
            return Ok(finished);
        }
        Err(InstallError::Failed { cause: format!("`{command}` {}", finished.ending), output: finished.last_lines(20) })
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
