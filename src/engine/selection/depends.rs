//! Selects tests by the dependencies on files that `scan.depends` declares.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::indirect::IndirectLink;
use crate::engine::index::Impact;
use crate::engine::model::{Globs, RepoPath};
use crate::engine::wording::SelectionReason;

/// For a glob of test files, the globs of the files that those tests depend on.
pub type Depends = BTreeMap<TestFiles, Globs>;

/// A validated glob of test files, usable as a map key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct TestFiles(String);

impl TestFiles {
    fn globs(&self) -> Globs {
        Globs::new([&self.0]).unwrap_or_default()
    }
}

impl TryFrom<String> for TestFiles {
    type Error = globset::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Globs::new([&pattern]).map(|_| Self(pattern))
    }
}

pub(super) fn links(impact: &Impact, depends: &Depends) -> Vec<IndirectLink> {
    let mut links = Vec::new();
    for (test_files, needs) in depends {
        let mut files: Vec<RepoPath> = Vec::new();
        for file in impact.files().iter().filter(|file| !file.is_cosmetic()) {
            if needs.matches(file.path()) || file.change.old_path().is_some_and(|old| needs.matches(old)) {
                files.push(file.path().clone());
            }
        }
        let Some(first) = files.first() else { continue };
        let reason = SelectionReason::Declared { path: first }.to_string();
        let globs = test_files.globs();
        let tests = impact.head().tests().iter().enumerate();
        let tests = tests.filter(|(_, test)| globs.matches(&test.id.file)).map(|(position, _)| position).collect();
        links.push(IndirectLink { reason, files: files.into_iter().collect(), tests });
    }
    links
}
