//! The traits that describe a language's layout in one commit: how imports resolve, and which tests the runner
//! collects.
//!
//! No method has a default implementation. A capability that only some languages have is a separate trait, and a layout
//! returns either its implementation or `None`.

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

/// Convenience methods that fall back to a default when the language lacks the optional capability.
impl dyn Layout + '_ {
    pub fn setup_files(&self, test_file: FileId) -> Vec<FileId> {
        self.setup().map(|setup| setup.setup_files(test_file)).unwrap_or_default()
    }

    pub fn is_test(&self, file: FileId, symbol: &Symbol, label: &str) -> bool {
        match self.test_filter() {
            Some(filter) => filter.is_test(file, symbol, label),
            None => symbol.traits.contains(Traits::TEST),
        }
    }

    pub fn is_suite(&self, file: FileId, symbol: &Symbol, label: &str) -> bool {
        match self.test_filter() {
            Some(filter) => filter.is_suite(file, symbol, label),
            None => symbol.traits.contains(Traits::SUITE),
        }
    }
}

/// Resolves imports and names to files.
pub trait ImportResolver: Send + Sync {
    /// Resolves a module specifier, as written in the file `from`. Returns `None` if the module is not in the
    /// repository.
    fn resolve(&self, from: FileId, module: &str) -> Option<Module>;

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

    /// `None` if an import can mean only what it resolves to.
    fn inexact_imports(&self) -> Option<&dyn InexactImports>;
}

/// Which files and symbols the test runner collects, and what it loads for them.
pub trait TestCollector: Send + Sync {
    fn rules(&self) -> CollectionRules;

    /// Whether the runner looks for tests in this file.
    fn collects(&self, file: FileId) -> bool;

    /// Whether a file is certain to produce tests, even if none is written in it.
    fn must_have_tests(&self, file: FileId) -> bool;

    /// `None` if the runner loads nothing but the test files.
    fn setup(&self) -> Option<&dyn TestSetup>;

    /// `None` if tests always have files of their own.
    fn inline_tests(&self) -> Option<&dyn InlineTests>;

    /// `None` if the runner has no fixtures.
    fn fixtures(&self) -> Option<&dyn Fixtures>;

    /// `None` if the runner does not run doctests.
    fn doctests(&self) -> Option<&dyn Doctests>;

    /// `None` if the facts alone say which symbols are tests and suites.
    fn test_filter(&self) -> Option<&dyn TestFilter>;
}

pub struct CollectionRules {
    /// Whether an annotation that is itself annotated as a test also marks tests, as in JUnit 5.
    pub composes_annotations: bool,
    /// Whether the runner also collects the tests that a test file imports.
    pub collects_imports: bool,
}

/// Imports whose target depends on settings that Sprag cannot fully read.
pub trait InexactImports {
    /// The files that an unresolved import may refer to, if a search path or alias is configured elsewhere.
    fn guesses(&self, from: FileId, module: &str) -> Vec<FileId>;

    /// The files that a runner or a bundler may load for an import, in place of the one that it resolves to.
    fn substitutes(&self, from: FileId, module: &str) -> Vec<FileId>;

    /// Whether an unresolved import still looks as if it refers to code in the repository.
    fn looks_local(&self, from: FileId, module: &str) -> bool;
}

/// Files that the runner loads before tests, such as `conftest.py`.
pub trait TestSetup {
    /// Files that the runner loads for a test file, nearest first.
    fn setup_files(&self, test_file: FileId) -> Vec<FileId>;

    /// Whether the file is among the [`Self::setup_files`] of any test file.
    fn is_setup(&self, file: FileId) -> bool;
}

/// Support for tests that are in the same files or modules as production code.
pub trait InlineTests {
    /// Whether the file may contain both tests and production code.
    fn has_inline_tests(&self, file: FileId) -> bool;

    /// Whether the whole file is compiled only for tests.
    fn is_only_for_tests(&self, file: FileId) -> bool;
}

/// Fixtures, which tests request by name.
pub trait Fixtures {
    /// Whether the runner's settings give every test the fixture of this name.
    fn is_fixture_for_all(&self, name: &str) -> bool;

    /// The known behaviour of a fixture that is defined outside the repository.
    fn foreign_fixture(&self, name: Name) -> ForeignFixture;
}

/// Examples in documentation that run as tests.
pub trait Doctests {
    /// The file's doctests, each with its line.
    fn in_file(&self, file: FileId, facts: &Facts) -> Vec<(TestId, u32)>;
}

/// Decides what is a test where that depends on the file's path or the runner's settings.
pub trait TestFilter {
    /// Whether the runner treats a symbol as a test. `label` is its name as written.
    fn is_test(&self, file: FileId, symbol: &Symbol, label: &str) -> bool;

    /// Whether the runner looks for tests inside a symbol.
    fn is_suite(&self, file: FileId, symbol: &Symbol, label: &str) -> bool;
}
