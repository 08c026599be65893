//! The parts of a repository that are installed, tested and judged separately.

use super::conventions::TestArguments;
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

/// Folders whose manifests belong to third-party code or to test data.
const FOREIGN_FOLDERS: [&str; 11] = [
    "node_modules",
    "bower_components",
    "site-packages",
    "vendor",
    "third_party",
    "testdata",
    "test_data",
    "test-data",
    "fixture",
    "fixtures",
    "__fixtures__",
];

/// Folders whose projects illustrate or exercise the project around them.
const SAMPLE_FOLDERS: [&str; 13] = [
    "example",
    "examples",
    "sample",
    "samples",
    "demo",
    "demos",
    "template",
    "templates",
    "doc",
    "docs",
    "test",
    "tests",
    "__tests__",
];

/// Folders that hold a workspace's members, whatever they are called.
const MEMBER_FOLDERS: [&str; 3] = ["apps", "packages", "services"];

/// One package at one commit. Its tools run in its root.
#[derive(Clone)]
pub struct Package {
    pub snapshot: Snapshot,
    pub root: RepoPath,
    /// Packages of the same ecosystem below this one that run their own tests.
    pub nested: Vec<RepoPath>,
    /// How the base's workflow runs its tests. Empty unless the workflow is followed.
    pub arguments: TestArguments,
}

impl Package {
    /// One with no nested packages.
    pub fn new(snapshot: &Snapshot, root: RepoPath) -> Self {
        Self { snapshot: snapshot.clone(), root, nested: Vec::new(), arguments: TestArguments::default() }
    }

    /// Another folder of the same commit.
    pub fn at(&self, root: &RepoPath) -> Self {
        Self::new(&self.snapshot, root.clone())
    }

    /// Converts a path relative to this package into one relative to the repository's root.
    pub fn path(&self, relative: &str) -> RepoPath {
        self.root.join(relative).unwrap_or_else(|| self.root.clone())
    }

    /// Converts a path relative to the repository's root into one relative to this package.
    pub fn relative<'a>(&self, path: &'a RepoPath) -> &'a str {
        path.relative_to(self.root.as_str()).unwrap_or(path.as_str())
    }

    pub fn has(&self, relative: &str) -> bool {
        self.snapshot.contains(self.path(relative).as_str())
    }

    /// Whether the name of a file in the package's root starts with this prefix, such as `jest.config.`.
    pub fn has_file_starting(&self, beginning: &str) -> bool {
        let entries = self.snapshot.under(self.root.as_str()).iter();
        entries.map(|entry| self.relative(&entry.path)).any(|name| name.starts_with(beginning) && !name.contains('/'))
    }

    pub fn text(&self, relative: &str) -> Option<String> {
        self.snapshot.text(self.path(relative).as_str())
    }

    pub fn owns(&self, path: &RepoPath) -> bool {
        path.is_under(self.root.as_str()) && !self.nested.iter().any(|root| path.is_under(root.as_str()))
    }

    /// Its own regular files, without those of nested packages.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        let entries = self.snapshot.under(self.root.as_str()).iter();
        entries.filter(|entry| entry.is_file()).map(|entry| &entry.path).filter(|path| self.owns(path))
    }

    /// A shell command, to be run from the repository's root, that runs these arguments in this package's root.
    pub fn shell_line(&self, words: &[impl AsRef<str>]) -> String {
        self.in_root(&shell_words(words))
    }

    /// Like [`Self::shell_line`], for a command line that is already quoted.
    pub fn in_root(&self, line: &str) -> String {
        if self.root.is_root() {
            return line.to_owned();
        }
        format!("(cd {} && {line})", shell_words(&[self.root.as_str()]))
    }
}

/// Joins arguments into a command line, quoting those that a shell would otherwise split or expand.
pub fn shell_words(words: &[impl AsRef<str>]) -> String {
    let quoted = words.iter().map(|word| {
        let word = word.as_ref();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+=:,./@%".contains(letter);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// Whether a path lies in vendored code, test data or a hidden folder.
pub fn is_foreign(path: &RepoPath) -> bool {
    path.folder_names().any(|name| name.starts_with('.') || FOREIGN_FOLDERS.contains(&name))
}

/// The folders that directly hold a file with one of these names, sorted, without those that [`is_foreign`] matches.
pub fn folders_holding(snapshot: &Snapshot, names: &[&str]) -> Vec<RepoPath> {
    let manifests = snapshot.files().filter(|entry| names.contains(&entry.path.file_name()));
    let mut folders: Vec<_> = manifests.filter(|entry| !is_foreign(&entry.path)).map(|at| at.path.parent()).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// Whether a folder lies in examples, documentation or tests. A workspace member such as `packages/docs` does not.
pub fn is_sample(folder: &RepoPath) -> bool {
    let names = folder.as_str().split('/');
    let mut with_parents = names.clone().zip([""].into_iter().chain(names));
    with_parents.any(|(name, parent)| SAMPLE_FOLDERS.contains(&name) && !MEMBER_FOLDERS.contains(&parent))
}

/// The roots without examples, documentation and projects among the tests, unless there are no others.
pub fn without_sample_projects(mut roots: Vec<RepoPath>) -> Vec<RepoPath> {
    if !roots.iter().all(is_sample) {
        roots.retain(|root| !is_sample(root));
    }
    roots
}

/// The folders that are not inside any of the others. For builds whose root runs all their modules.
pub fn outermost(folders: &[RepoPath]) -> Vec<RepoPath> {
    let is_nested = |folder: &RepoPath| folders.iter().any(|other| other != folder && folder.is_under(other.as_str()));
    folders.iter().filter(|folder| !is_nested(folder)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_shell_reads_back_the_same_words(words in prop::collection::vec("[a=' \"$`\\\\;*\\[é#~-]{0,6}", 1..4)) {
            prop_assert_eq!(shlex::split(&shell_words(&words)), Some(words));
        }
    }
}
