//! Finds the test files that are written without `it(...)` or `test(...)`, such as those of tap or plain scripts.

use rustc_hash::FxHashSet;

use crate::engine::model::RepoPath;
use crate::engine::syntax::facts::{Facts, Traits};
use crate::engine::syntax::layout::FileId;

/// Libraries with which a file runs its own tests when it is loaded.
const LIBRARIES: [&str; 5] = ["tap", "tape", "uvu", "qunit", "zora"];
#[rustfmt::skip]
const HELPER_WORDS: [&str; 12] = [
    "fixture", "fixtures", "helper", "helpers", "support", "setup", "common", "util", "utils", "mock", "mocks", "data",
];

pub(super) struct Candidate<'a> {
    pub file: FileId,
    pub path: &'a RepoPath,
    pub facts: &'a Facts,
    /// The folder of its `package.json`.
    pub package: &'a RepoPath,
}

/// Returns the test files that are treated as script tests: those that import one of `LIBRARIES`, and those in a
/// package where no test was recognised. Without the latter, such a package would appear to have no test that reaches a
/// change.
pub(super) fn among(test_files: &[Candidate]) -> FxHashSet<FileId> {
    let declares_tests = |it: &&Candidate| it.facts.symbols.iter().any(|symbol| symbol.traits.contains(Traits::TEST));
    let recognised: FxHashSet<&RepoPath> = test_files.iter().filter(declares_tests).map(|it| it.package).collect();
    let is_script = |it: &&Candidate| {
        let uses_library = it.facts.imports.iter().any(|import| LIBRARIES.contains(&it.facts.text(import.module)));
        uses_library || !recognised.contains(it.package) && !is_helper(it)
    };
    test_files.iter().filter(is_script).map(|it| it.file).collect()
}

fn is_helper(candidate: &Candidate) -> bool {
    let inside = candidate.path.relative_to(candidate.package.as_str()).unwrap_or_default();
    inside
        .split(|letter: char| !letter.is_alphanumeric())
        .any(|word| HELPER_WORDS.contains(&word.to_lowercase().as_str()))
}
