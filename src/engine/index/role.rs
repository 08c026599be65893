//! What part a file plays, by its path alone. Where there is an index, [`super::Index::role`] knows more.

use crate::engine::model::RepoPath;

const TEST_FOLDERS: [&str; 12] = [
    "test",
    "tests",
    "__tests__",
    "__mocks__",
    "__snapshots__",
    "spec",
    "e2e",
    "testdata",
    "cypress",
    "integrationtest",
    "testfixtures",
    "integration_tests",
];
const DOCUMENT_ENDINGS: [&str; 5] = ["md", "markdown", "mdx", "rst", "adoc"];
const DOCUMENT_NAMES: [&str; 11] = [
    "readme",
    "license",
    "licence",
    "copying",
    "notice",
    "authors",
    "changelog",
    "changes",
    "contributors",
    "history",
    "news",
];
const DEPENDENCY_FILES: [&str; 30] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    ".npmrc",
    ".nvmrc",
    ".yarnrc.yml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pipfile",
    ".python-version",
    "environment.yml",
    "cargo.toml",
    "rust-toolchain.toml",
    "go.mod",
    "go.sum",
    "go.work",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
    "gradle.properties",
    "libs.versions.toml",
    "gemfile",
    ".ruby-version",
    "composer.json",
    ".tool-versions",
];
/// Beginnings of names.
const TOOL_SETTINGS: [&str; 22] = [
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "tox.ini",
    "noxfile.py",
    ".coveragerc",
    "jest.config",
    "vitest.config",
    "vitest.workspace",
    "vite.config",
    "playwright.config",
    ".mocharc",
    "tsconfig",
    "jsconfig",
    "babel.config",
    ".babelrc",
    ".rspec",
    "phpunit.xml",
    ".gitlab-ci",
    ".travis.yml",
    "jenkinsfile",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// Production code in a language that Sprag knows.
    Source,
    /// A test, or code or data that serves only tests.
    Test,
    Docs,
    /// A manifest or lock file.
    Dependencies,
    /// The settings of a test runner, a compiler or CI.
    Tooling,
    /// Anything else: templates, data, settings, code in other languages.
    Data,
}

impl FileRole {
    pub fn of(path: &RepoPath) -> Self {
        let name = path.file_name().to_ascii_lowercase();
        let is_document = DOCUMENT_ENDINGS.iter().any(|ending| ending.eq_ignore_ascii_case(path.extension()))
            || ["", "txt"].contains(&path.extension()) && is_about_project(path);
        let in_folder = |wanted: &str| path.folder_names().any(|folder| folder.eq_ignore_ascii_case(wanted));
        let lists_requirements = ["txt", "in"].contains(&path.extension())
            && (name.contains("requirements") || name.starts_with("constraints") || in_folder("requirements"));
        if is_test_path(path) {
            Self::Test
        } else if is_document
            || in_folder("docs")
            || in_folder("doc") && crate::engine::languages::recognise(path).is_none()
        {
            Self::Docs
        } else if DEPENDENCY_FILES.contains(&name.as_str())
            || ["lock", "gemspec"].contains(&path.extension())
            || lists_requirements
        {
            Self::Dependencies
        } else if TOOL_SETTINGS.iter().any(|start| name.starts_with(start))
            || [".github", ".circleci", ".ci"].iter().any(|folder| path.is_under(folder))
        {
            Self::Tooling
        } else if crate::engine::languages::recognise(path).is_some() {
            Self::Source
        } else {
            Self::Data
        }
    }
}

/// Whether a file is named like a README, a licence or a changelog.
pub(super) fn is_about_project(path: &RepoPath) -> bool {
    let first_word = path.file_name().split(['.', '-']).next().unwrap_or_default();
    DOCUMENT_NAMES.iter().any(|known| known.eq_ignore_ascii_case(first_word))
}

pub(super) fn is_test_path(path: &RepoPath) -> bool {
    let stem = path.stem();
    let in_test_folder = || {
        // Below `src/main`, a folder called `test` or `spec` is only a package's name.
        let folders = path.folder().split("src/main/").next().unwrap_or_default().split('/');
        folders.into_iter().any(|folder| TEST_FOLDERS.iter().any(|known| known.eq_ignore_ascii_case(folder)))
    };
    stem.starts_with("test_")
        || ["_test", ".test", "-test", ".spec", "-spec", "_spec", "_tests", ".cy"]
            .iter()
            .any(|ending| stem.ends_with(ending))
        || ["conftest", "test", "tests"].contains(&stem)
        || stem.contains(".test.")
        || stem.contains(".spec.")
        || in_test_folder()
}
