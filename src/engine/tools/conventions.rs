//! Describes how an ecosystem's commands and versions appear in a repository's workflows and version files.

use super::Package;
use super::executor::Environment;
use super::installs::{Folder, InstallError};
use crate::engine::model::RepoPath;

pub struct Conventions {
    pub toolchains: &'static [ToolchainSources],
    /// The names of the files that declare dependencies.
    pub manifests: &'static [&'static str],
    /// Whether the file decides which dependencies are installed. A bisection pins such files, to install only
    /// once. An ecosystem whose installs are cheap to repeat answers `false`.
    pub lists_dependencies: fn(&RepoPath) -> bool,
    /// What a command does, if it is one of this ecosystem's. The first word is a program's name without its folder.
    pub role: fn(&[&str]) -> Option<Role>,
    /// The shell script that a command stands for, such as a package script. The package is the working folder.
    pub expand: fn(&Package, &[&str]) -> Option<String>,
    /// Whether a command calls a script in the manifest. If that script runs tests, Sprag's runner also runs the
    /// script's other steps.
    pub calls_script: fn(&[&str]) -> bool,
    /// Programs that start other commands and that Sprag does not install. It runs those commands directly.
    pub bypassed_launchers: &'static [&'static str],
    /// Installs a package with a workflow's [`Role::CustomInstall`] commands, and caches the result.
    pub install_with: Option<InstallWith>,
    /// The command that a package's tests need first, where no workflow says how they run.
    pub preparation: fn(&Package) -> Option<String>,
}

pub type InstallWith = fn(&Folder, &[InstallCommand]) -> Result<Environment, InstallError>;

/// Finds a version in a folder. Returns the file's name and the version or range.
pub type VersionReader = fn(&Package) -> Option<(&'static str, String)>;

/// Where a repository may name the version of one toolchain.
pub struct ToolchainSources {
    pub name: &'static str,
    /// Its other names in `.tool-versions` and `mise.toml`.
    pub aliases: &'static [&'static str],
    /// Files that hold only the version.
    pub files: &'static [&'static str],
    /// The actions that install it, each with the input that names the version.
    pub actions: &'static [(&'static str, &'static str)],
    /// Reads a version that outranks the workflow's.
    pub pinned: VersionReader,
    /// Reads the manifest's range, which the workflow outranks.
    pub range: VersionReader,
    /// Whether the dependency install provides this tool by itself. If so, it is downloaded separately only when a
    /// version is specified.
    pub comes_with_install: bool,
}

impl ToolchainSources {
    pub(super) const fn named(name: &'static str) -> Self {
        Self {
            name,
            aliases: &[],
            files: &[],
            actions: &[],
            pinned: |_| None,
            range: |_| None,
            comes_with_install: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Runs tests with a runner that Sprag knows.
    Test(TestArguments),
    /// Installs what the manifest declares. Sprag's own cached install does the same.
    Install,
    /// Installs something that the manifest may not declare.
    CustomInstall,
    /// Installs a toolchain, in this version if one is named.
    Toolchain(&'static str, Option<String>),
    /// Lints, checks types or checks formatting.
    Check(CheckCommand),
    Publish,
    /// Does what Sprag does itself, such as making a virtualenv.
    Redundant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckCommand {
    /// A linter or a type checker.
    Linter,
    /// It rewrites files, unless an argument makes it only report.
    Formatter,
    /// It needs the network, the output of the tests or a long build, so it is never run.
    Other,
}

/// The parts of a test command that decide which tests run, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestArguments {
    /// The runner's name. `None` leaves the choice to detection.
    pub runner: Option<&'static str>,
    pub options: Vec<String>,
    /// The options that leave tests out.
    pub filters: Vec<String>,
    /// The options that spread the tests over several processes.
    pub parallelism: Vec<String>,
    /// Files, folders or labels. Empty for the whole suite.
    pub targets: Vec<String>,
    /// The test commands as written, for ecosystems in which Sprag starts the runner from the original shell command.
    pub lines: Vec<String>,
}

impl TestArguments {
    /// Widens these arguments so that they also cover the tests of another command.
    pub fn include(&mut self, other: &Self) {
        if self.filters != other.filters {
            self.filters.clear();
        }
        self.include_targets(other);
    }

    pub fn include_targets(&mut self, other: &Self) {
        if self.targets.is_empty() || other.targets.is_empty() {
            self.targets.clear();
            return;
        }
        for target in &other.targets {
            if !self.targets.contains(target) {
                self.targets.push(target.clone());
            }
        }
    }

    /// Returns the targets, or an empty list if any of them is missing from the package, since a missing target would
    /// make the runner abort.
    pub fn targets_in(&self, package: &Package) -> &[String] {
        let exists = |path: &str| package.has(path) || !package.snapshot.under(package.path(path).as_str()).is_empty();
        let is_there = |target: &String| {
            let file = target.split("::").next().unwrap_or_default();
            let is_inside = !file.starts_with('/') && package.root.join(file).is_some();
            is_inside && (exists(file) || exists(&file.replace('.', "/")) || exists(&(file.replace('.', "/") + ".py")))
        };
        if self.targets.iter().all(is_there) { &self.targets } else { &[] }
    }

    pub fn flags(&self) -> impl Iterator<Item = &String> {
        self.options.iter().chain(&self.filters)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstallCommand {
    pub folder: RepoPath,
    pub words: Vec<String>,
}

pub(super) fn no_scripts(_: &Package, _: &[&str]) -> Option<String> {
    None
}

/// The role of a test command whose arguments are all ignored.
pub(super) fn plain_test() -> Role {
    Role::Test(TestArguments::default())
}

/// The wanted options among the arguments: `valued` ones with their values, and `switches`.
pub(super) fn pick_options(arguments: &[&str], valued: &[&str], switches: &[&str]) -> Vec<String> {
    let mut picked = Vec::new();
    let mut words = arguments.iter().copied().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        if valued.contains(&word) {
            if let Some(value) = words.next() {
                picked.extend([word.to_owned(), value.to_owned()]);
            }
        } else if switches.contains(&word) || word.split_once('=').is_some_and(|(name, _)| valued.contains(&name)) {
            picked.push(word.to_owned());
        }
    }
    picked
}

/// The first group of a pattern in one of the package's files.
pub(super) fn find_in(package: &Package, file: &'static str, pattern: &str) -> Option<(&'static str, String)> {
    let text = package.text(file)?;
    let found = regex::Regex::new(pattern).ok()?.captures(&text)?;
    Some((file, found.get(1)?.as_str().to_owned()))
}

/// Turns a version into the range that starts at it.
pub(super) fn or_later((file, version): (&'static str, String)) -> (&'static str, String) {
    (file, format!(">={version}"))
}
