//! The interfaces for a language's layout in one commit: how imports resolve, and which tests the runner collects.

use serde::{Deserialize, Serialize};

use super::facts::{Facts, Name, Symbol, Traits};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::Snapshot;

/// A file's index among its snapshot's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub u32);

/// What an import can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Module {
    File(FileId),
    /// Files that share one scope, identified by an index into [`ImportResolver::packages`].
    Package(u32),
}

pub enum ForeignFixture {
    Has(Traits),
    Requests(Name),
}

/// One language's files in a commit.
pub struct Sources<'a> {
    pub snapshot: &'a Snapshot,
    pub files: Vec<(FileId, &'a RepoPath, &'a Facts)>,
}

impl FileId {
    pub fn find(snapshot: &Snapshot, path: &str) -> Option<Self> {
        snapshot.entries().binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| Self(at as u32))
    }

    pub fn path(self, snapshot: &Snapshot) -> &RepoPath {
        &snapshot.entries()[self.0 as usize].path
    }
}

/// Import resolution and test collection for one language in a commit. They are built together because they read the
/// same settings.
pub trait Layout: ImportResolver + TestCollector {}

impl<T: ImportResolver + TestCollector> Layout for T {}

/// Which files an import or a name leads to.
pub trait ImportResolver: Send + Sync {
    /// The module that an import in `from` names, as written there. `None` if it is not in the repository.
    fn resolve(&self, from: FileId, module: &str) -> Option<Module>;

    /// The files that an unresolved import may refer to, if a search path or alias is configured elsewhere.
    fn guesses(&self, from: FileId, module: &str) -> Vec<FileId>;

    /// The files that a runner or a bundler may load for an import, in place of the one that it resolves to.
    fn substitutes(&self, from: FileId, module: &str) -> Vec<FileId>;

    /// Whether an unresolved import still looks as if it refers to code in the repository.
    fn looks_local(&self, from: FileId, module: &str) -> bool;

    /// A digest of everything that the layout has read from the source files' content, apart from their namespaces.
    fn fingerprint(&self) -> u64;

    /// The files of each [`Module::Package`].
    fn packages(&self) -> &[Vec<FileId>];

    /// A module that is reached as a member of another, without being declared there.
    fn submodule(&self, parent: Module, name: Name) -> Option<Module>;

    /// A module that a file can name without importing it.
    fn global(&self, from: FileId, name: Name) -> Option<Module>;

    /// The module whose names a file sees without importing them.
    fn neighbours(&self, file: FileId) -> Option<Module>;

    /// Files that are loaded whenever this one is, such as the packages around it.
    fn loaded_with(&self, file: FileId) -> Vec<FileId>;

    /// Whether the file is part of a program that runs during the build.
    fn is_build_script(&self, file: FileId) -> bool;

    /// The modules that a dotted string may name, and the rest of the string within them.
    fn named_by<'t>(&self, from: FileId, text: &'t str) -> Option<(Vec<Module>, &'t str)>;

    /// Whether an import's first name may also be something in the importing file's own scope.
    fn imports_from_scope(&self) -> bool;
}

/// Which files and symbols the test runner collects, and what it loads for them.
pub trait TestCollector: Send + Sync {
    /// Whether the runner looks for tests in this file.
    fn collects(&self, file: FileId) -> bool;

    /// Whether the file may contain both tests and production code.
    fn has_inline_tests(&self, file: FileId) -> bool;

    /// Whether the build leaves the whole file out of everything but tests.
    fn is_only_for_tests(&self, file: FileId) -> bool;

    /// Files that the runner loads for a test file, nearest first.
    fn setup_files(&self, test_file: FileId) -> Vec<FileId>;

    /// Whether the file is among the [`Self::setup_files`] of any test file.
    fn is_setup(&self, file: FileId) -> bool;

    /// Whether the runner's settings give every test the fixture of this name.
    fn is_fixture_for_all(&self, name: &str) -> bool;

    /// The known behaviour of a fixture that is defined outside the repository.
    fn foreign_fixture(&self, name: Name) -> ForeignFixture;

    /// The file's doctests, each with its line.
    fn doctests(&self, file: FileId, facts: &Facts) -> Vec<(TestId, u32)>;

    /// Whether the runner runs doctests at all.
    fn has_doctests(&self) -> bool;

    /// Whether an annotation that is itself annotated as a test also marks tests, as in JUnit 5.
    fn composes_annotations(&self) -> bool;

    /// Whether a file is certain to produce tests, even if none is written in it.
    fn must_have_tests(&self, file: FileId) -> bool;

    /// Whether the runner also collects the tests that a test file imports.
    fn collects_imports(&self) -> bool;

    /// Whether the runner treats a symbol as a test. `label` is its name as written.
    fn is_test(&self, file: FileId, symbol: &Symbol, label: &str) -> bool;

    /// Whether the runner looks for tests inside a symbol.
    fn is_suite(&self, file: FileId, symbol: &Symbol, label: &str) -> bool;
}
