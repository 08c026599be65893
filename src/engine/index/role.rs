//! Classifies a file by its path alone. If an index is available, [`super::Index::role`] is more accurate.

use crate::engine::languages::{CONVENTIONS, recognise};
use crate::engine::model::RepoPath;
use crate::engine::syntax::lists::{contains_any, ends_with_any, starts_with_any};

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
        let is_document =
            CONVENTIONS.document_extensions.iter().any(|ending| ending.eq_ignore_ascii_case(path.extension()))
                || ["", "txt"].contains(&path.extension()) && is_about_project(path);
        let in_folder = |wanted: &str| path.folder_names().any(|folder| folder.eq_ignore_ascii_case(wanted));
        let lists_requirements = CONVENTIONS.dependency_list_extensions.contains(&path.extension())
            && (contains_any(&name, CONVENTIONS.dependency_list_words)
                || starts_with_any(&name, CONVENTIONS.dependency_list_prefixes)
                || CONVENTIONS.dependency_list_words.iter().any(|word| in_folder(word)));
        let is_in_tool_folder = CONVENTIONS.tool_folders.iter().any(|folder| path.is_under(folder));
        // A workflow is often called `test.yml`.
        if is_test_path(path) && (!is_in_tool_folder || recognise(path).is_some()) {
            Self::Test
        } else if is_document || in_folder("docs") || in_folder("doc") && recognise(path).is_none() {
            Self::Docs
        } else if CONVENTIONS.dependency_files.contains(&name.as_str())
            || CONVENTIONS.dependency_extensions.contains(&path.extension())
            || lists_requirements
        {
            Self::Dependencies
        } else if starts_with_any(&name, CONVENTIONS.tool_settings) || is_in_tool_folder {
            Self::Tooling
        } else if recognise(path).is_some() {
            Self::Source
        } else {
            Self::Data
        }
    }
}

/// Whether a file is named like a README, a licence or a changelog.
pub(super) fn is_about_project(path: &RepoPath) -> bool {
    let first_word = path.file_name().split(['.', '-']).next().unwrap_or_default();
    CONVENTIONS.project_documents.iter().any(|known| known.eq_ignore_ascii_case(first_word))
}

pub(super) fn is_test_path(path: &RepoPath) -> bool {
    let stem = path.stem();
    is_in_test_folder(path)
        || starts_with_any(stem, CONVENTIONS.test_stem_prefixes)
        || ends_with_any(stem, CONVENTIONS.test_stem_suffixes)
        || CONVENTIONS.test_stems.contains(&stem)
        || contains_any(stem, CONVENTIONS.test_stem_infixes)
}

fn is_in_test_folder(path: &RepoPath) -> bool {
    let is_test_folder = |folder: &str| CONVENTIONS.test_folders.iter().any(|name| name.eq_ignore_ascii_case(folder));
    let mut above_roots = path.folder();
    // Below a production source root, a folder called `test` or `spec` is just part of a package name.
    for root in CONVENTIONS.production_roots {
        // Splitting costs far more than this test, and few paths have such a root.
        if above_roots.contains(root) {
            above_roots = above_roots.split(root).next().unwrap_or_default();
        }
    }
    above_roots.split('/').any(is_test_folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_called_test_is_no_test_file() {
        assert_eq!(FileRole::of(&".github/workflows/test.yml".into()), FileRole::Tooling);
        assert_eq!(FileRole::of(&".github/scripts/test_labels.py".into()), FileRole::Test);
    }
}
