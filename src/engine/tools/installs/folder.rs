use std::path::PathBuf;

use globset::GlobBuilder;
use xxhash_rust::xxh3::xxh3_64;

use super::{Ecosystem, InstallError, Installer};
use crate::engine::model::{BlobId, RepoPath};
use crate::engine::tools::executor::{Command, Ending, Finished, Network, Workspace};
use crate::engine::tools::quoted_error;

/// A folder of the checkout in which a package manager runs.
#[derive(Clone)]
pub struct Folder<'a> {
    pub installer: &'a Installer<'a>,
    pub ecosystem: Ecosystem,
    pub path: RepoPath,
}

impl<'a> Folder<'a> {
    pub fn workspace(&self) -> &'a (dyn Workspace + 'a) {
        self.installer.workspace
    }

    pub fn at(&self, path: RepoPath) -> Self {
        Self { path, ..self.clone() }
    }

    /// This folder and those above it, nearest first.
    pub fn upwards(&self) -> impl Iterator<Item = Self> {
        [self.path.as_str()].into_iter().chain(self.path.ancestors()).map(|path| self.at(path.into()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).is_some_and(|file| self.installer.snapshot.contains(file.as_str()))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.installer.snapshot.text(self.path.join(name)?.as_str())
    }

    pub fn toml(&self, name: &str) -> toml::Value {
        toml::Value::Table(self.text(name).and_then(|text| text.parse().ok()).unwrap_or_default())
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        self.text(name).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// The tracked files below this folder that are wanted, by their paths from here.
    pub fn files(&self, is_wanted: impl Fn(&RepoPath) -> bool) -> Vec<(RepoPath, BlobId)> {
        let entries = self.installer.snapshot.under(self.path.as_str()).iter();
        let relative =
            entries.filter_map(|entry| Some((entry.path.relative_to(self.path.as_str())?.into(), entry.blob)));
        relative.filter(|(path, _)| is_wanted(path)).collect()
    }

    /// Whether a workspace in this folder, with these member patterns, includes another folder.
    pub fn includes<'p>(&self, patterns: impl IntoIterator<Item = &'p str>, member: &Self) -> bool {
        let Some(relative) = member.path.relative_to(self.path.as_str()) else { return false };
        let matches = |pattern: &str| {
            let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/'))
                .literal_separator(true)
                .build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(relative))
        };
        patterns.into_iter().fold(false, |is_member, pattern| match pattern.strip_prefix('!') {
            Some(excluded) => is_member && !matches(excluded),
            None => is_member || matches(pattern),
        })
    }

    /// A path in this folder, as commands see it.
    pub fn inside(&self, name: &str) -> PathBuf {
        self.workspace().root().join(self.path.as_str()).join(name).components().collect()
    }

    /// A path outside the checkout that belongs to this folder's install.
    pub fn tool_path(&self, name: &str) -> PathBuf {
        let own = format!("{}-{:08x}", self.ecosystem.name, xxh3_64(self.path.as_str().as_bytes()) >> 32);
        self.workspace().tool_folder().join(own).join(name)
    }

    /// These paths in the sandbox's home folder; none without a sandbox.
    pub fn in_home(&self, names: &[&str]) -> Vec<PathBuf> {
        self.workspace().home().iter().flat_map(|home| names.iter().map(|name| home.join(name))).collect()
    }

    pub fn has_program(&self, program: &str) -> bool {
        self.workspace().has_program(program, self.installer.environment)
    }

    /// Runs a command that may reach the package hosts. The command is allowed to fail.
    pub fn attempt(&self, command: &Command) -> Result<Finished, InstallError> {
        let Installer { workspace, environment, timeout, cancellation, .. } = *self.installer;
        let (folder, network) = (self.path.clone(), Network::PackageHosts);
        let whole = Command { folder, network, timeout, environment: environment.clone(), ..command.clone() };
        let finished = workspace.run(&whole.within(&command.environment), cancellation)?;
        if finished.ending == Ending::Cancelled { Err(InstallError::Cancelled) } else { Ok(finished) }
    }

    /// Runs one that must succeed.
    pub fn run(&self, command: &Command) -> Result<Finished, InstallError> {
        let finished = self.attempt(command)?;
        if finished.succeeded() {
            return Ok(finished);
        }
        self.installer.notes.failed_output.replace(format!("{}\n{}", finished.stdout, finished.stderr));
        Err(failure(command, &finished))
    }
}

pub fn failure(command: &Command, finished: &Finished) -> InstallError {
    let shown = match (command.program.as_str(), &command.args[..]) {
        ("sh", [flag, line]) if flag == "-c" => line.clone(),
        (program, args) => {
            let verbs = args.iter().map(String::as_str).take_while(|arg| !arg.starts_with('-') && !arg.contains('/'));
            program.rsplit('/').take(1).chain(verbs).collect::<Vec<_>>().join(" ")
        }
    };
    let output = finished.lines_around_error();
    let cause = match (finished.ending, &finished.refused_hosts[..]) {
        (Ending::NotFound, _) => {
            format!(
                "`{}` is not installed. Put it on Sprag's PATH, or name other commands in `guard.setup`",
                command.program
            )
        }
        (Ending::Exited(0), []) => format!("`{shown}` reported an error{}", quoted_error(&output)),
        (ending @ Ending::Exited(_), []) => format!("`{shown}` {ending}{}", quoted_error(&output)),
        (ending, []) => format!("`{shown}` {ending}"),
        (ending, hosts) => format!(
            "`{shown}` {ending} after it was refused `{}`, which the operator can allow with SPRAG_ALLOWED_HOSTS",
            hosts.join("`, `")
        ),
    };
    InstallError::Failed { cause, output }
}
