//! All that Sprag knows of one ecosystem. No field has a default, so that an omission does not compile.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::conventions::Conventions;
use super::coverage::{Instrument, LineInstrument};
use super::executor::Environment;
use super::installs::{Folder, InstallError};
use super::{Checker, Package, Runner};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

pub struct Toolset {
    /// In lower case, as used in folder names and cache keys.
    pub name: &'static str,
    /// The extensions of its source files, without the dot.
    pub extensions: &'static [&'static str],
    /// Finds the roots of its packages. Each is installed, run and judged separately.
    pub roots: fn(&Snapshot) -> Vec<RepoPath>,
    /// Names a manifest of the package that does not parse, and says why.
    pub broken_manifest: fn(&Package) -> Option<(RepoPath, String)>,
    /// Lists the checks in the test command of a package that has no runner. Each is described by a clause for the
    /// report.
    pub unrun_checks: fn(&Package) -> Vec<String>,
    /// Installs a package's dependencies, and returns what its tools then need.
    pub install: fn(&Folder) -> Result<Environment, InstallError>,
    /// What installs and runs need. Cached results are dropped when one of these changes.
    pub programs: &'static [Program],
    /// What its installs may read from the sandbox: a public registry's host, or another host with a glob for its paths.
    pub hosts: &'static [&'static str],
    pub folders: Folders,
    /// The first runner that is detected in a package runs its tests.
    pub runners: &'static [&'static dyn Runner],
    /// Every checker that is detected runs.
    pub checkers: &'static [&'static dyn Checker],
    /// They record what each test runs, for the coverage map.
    pub instruments: &'static [&'static dyn Instrument],
    /// It records which changed lines the guard's run reaches.
    pub line_instrument: Option<&'static dyn LineInstrument>,
    /// How it shows in workflows and version files.
    pub conventions: Conventions,
}

pub struct Program {
    pub name: &'static str,
    /// The argument that makes it print its version. `sprag doctor` tries only the programs that have one.
    pub version_argument: Option<&'static str>,
}

impl Program {
    pub(super) const fn required(name: &'static str, version_argument: &'static str) -> Self {
        Self { name, version_argument: Some(version_argument) }
    }

    pub(super) const fn optional(name: &'static str) -> Self {
        Self { name, version_argument: None }
    }
}

/// Where the ecosystem's package managers and compilers put things.
pub struct Folders {
    /// Caches of downloads, from the home folder.
    pub downloads: &'static [&'static str],
    /// Installed programs, from the project's root.
    pub project_programs: &'static [&'static str],
    /// Installed programs, from the home folder.
    pub user_programs: &'static [&'static str],
    /// What a checkout keeps when it moves to another commit. The tool must notice by itself what is outdated.
    pub builds: &'static [BuildFolder],
}

/// A folder of compiled code in a checkout.
pub enum BuildFolder {
    /// The folder is next to this manifest, and holds the build output for all files below the manifest's folder.
    OfPackage { name: &'static str, manifest: &'static str },
    /// The folder holds the build output for the files next to it. The tool compares timestamps in whole seconds, so
    /// the folder is discarded if any of those files changes.
    OfFolder { name: &'static str },
}

/// For an ecosystem whose tools are detected without reading the manifest, and report a broken manifest themselves.
pub(super) fn reported_by_tools(_: &Package) -> Option<(RepoPath, String)> {
    None
}

/// For an ecosystem whose packages declare no test command of their own.
pub(super) fn no_test_command(_: &Package) -> Vec<String> {
    Vec::new()
}

/// A registered toolset, compared by its name.
#[derive(Clone, Copy)]
pub struct Ecosystem(pub(super) &'static Toolset);

impl Ecosystem {
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|ecosystem| ecosystem.name == name)
    }

    pub fn toolset(self) -> &'static Toolset {
        self.0
    }
}

impl Deref for Ecosystem {
    type Target = Toolset;

    fn deref(&self) -> &Toolset {
        self.0
    }
}

impl PartialEq for Ecosystem {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Ecosystem {}

impl Hash for Ecosystem {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Ecosystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Serialize for Ecosystem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}
