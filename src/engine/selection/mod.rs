//! Selects the tests that a change needs, for scan, scope and guard. Any uncertainty widens the selection.

mod builder;
mod depends;
mod indirect;
mod narrowing;
mod reported;

use std::collections::BTreeSet;
use std::sync::Arc;

use builder::SelectionBuilder;
pub use depends::Depends;
use indirect::IndirectLink;

use crate::engine::index::{FileImpact, Impact, UnknownUsers};
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::{Gap, RepoPath, TestId};
use crate::engine::repo::RepoError;
use crate::engine::wording::{SelectionReason, WideningReason};

#[derive(Clone, Debug)]
pub struct Selection {
    /// Why every test is selected, if the change forces that.
    pub widened_by: Option<String>,
    pub tests: Vec<SelectedTest>,
    /// How many tests the head has.
    pub total: usize,
    /// Whether the change may reach tests that are not among these, since Sprag cannot list them.
    pub has_unlisted: bool,
    /// The reasons why the selection may be missing a test that the change needs.
    pub gaps: Vec<Gap>,
    indirect: Vec<IndirectLink>,
    /// The changed files whose affected tests cannot be fully determined from the graph or the settings.
    unbounded: BTreeSet<RepoPath>,
}

impl Selection {
    /// The reason for selecting the whole suite, if it is selected and contains any test.
    pub fn whole_suite(&self) -> Option<&str> {
        self.widened_by.as_deref().filter(|_| self.has_unlisted || !self.tests.is_empty())
    }

    /// Whether it is safe to run only the selected tests.
    pub fn is_sufficient(&self) -> bool {
        self.widened_by.is_none() && self.gaps.is_empty()
    }

    /// Whether any test may depend on this changed file, as far as is known without a coverage map.
    pub fn is_unbounded(&self, path: &RepoPath) -> bool {
        self.unbounded.contains(path)
    }

    /// Whether tests were selected for this changed file by a rule other than the graph.
    pub fn has_indirect_tests(&self, path: &RepoPath) -> bool {
        self.indirect.iter().any(|link| link.files.contains(path))
    }

    /// Returns the indices, among the head's tests, of the tests that can detect the changes to the files in `part`.
    pub fn tests_for_part(&self, impact: &Impact, part: &[FileImpact]) -> BTreeSet<usize> {
        let head = impact.head();
        let mut tests = BTreeSet::new();
        for (test, _) in impact.tests_reaching(part) {
            tests.extend(head.tests().element_offset(test));
        }
        for link in &self.indirect {
            if part.iter().any(|file| link.files.contains(file.path())) {
                tests.extend(&link.tests);
            }
        }
        let sharing = indirect::files_sharing_state(head, |position| tests.contains(&position));
        for (_, positions) in sharing {
            tests.extend(positions);
        }
        tests
    }
}

#[derive(Clone, Debug)]
pub struct SelectedTest {
    pub id: TestId,
    pub line: u32,
    /// Why the test is selected. Names from the repository are in backticks.
    pub reason: Arc<str>,
}

/// Data from earlier test runs. All of it is optional.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    /// The coverage map, with the paths and line numbers of the base.
    pub map: Option<&'a CoverageMap>,
    /// The tests that failed in the base branch's last run.
    pub last_failures: &'a [TestId],
    /// The tests that the base branch's last run reported, but that the index of its commit does not list.
    pub unlisted: &'a [TestId],
}

pub fn select(impact: &Impact, depends: &Depends, evidence: Evidence) -> Result<Selection, RepoError> {
    let mut builder = SelectionBuilder::new(impact);
    let narrowing::Outcome { explained, narrowed } = match evidence.map {
        Some(map) => narrowing::pick(&mut builder, impact, map)?,
        None => {
            builder.add_reaching(impact.files(), |_| true);
            narrowing::Outcome::default()
        }
    };
    let mut links = indirect::loaders(&builder, impact, &narrowed)?;
    links.extend(indirect::clients(&builder, impact));
    links.extend(depends::links(impact, depends));
    for link in &links {
        builder.add_positions(&link.reason, link.tests.iter().copied());
    }
    if let Some(map) = evidence.map {
        narrowing::pick_unmapped(&mut builder, impact, map);
    }
    indirect::pick_doctests(&mut builder, impact);
    indirect::pick_tests_sharing_state(&mut builder, impact);
    let gap = reported::pick(&mut builder, impact, evidence);
    builder.add_named(SelectionReason::FailedLast, evidence.last_failures);

    let mut unbounded = BTreeSet::new();
    let mut widened_by = None;
    for file in impact.files() {
        let Some(cause) = unknown_users(file, depends) else { continue };
        unbounded.insert(file.path().clone());
        if widened_by.is_none() && !explained.contains(&file.path()) {
            widened_by = Some(WideningReason::UnknownUsers { path: file.path(), cause: &cause }.to_string());
        }
    }
    let unlisted = indirect::unlisted_tests(impact);
    let has_unlisted = unlisted.is_some();
    if has_unlisted {
        unbounded.extend(indirect::changed_code(impact).map(|file| file.path().clone()));
    }
    let widened_by = widened_by.or(unlisted);
    let mut gaps = Vec::new();
    match &widened_by {
        Some(reason) => builder.add_where(reason, |_, _| true),
        None => gaps.extend(gap),
    }
    let total = builder.total();
    Ok(Selection { widened_by, tests: builder.into_tests(), total, has_unlisted, gaps, indirect: links, unbounded })
}

/// Why the file's users are unknown, if they are. A data file or unimported module listed in `scan.depends` has known
/// users.
fn unknown_users(file: &FileImpact, depends: &Depends) -> Option<UnknownUsers> {
    let cause = file.unknown_users?;
    let is_declared = matches!(cause, UnknownUsers::Data | UnknownUsers::NotImported)
        && depends.values().any(|needs| needs.matches(file.path()));
    (!is_declared).then_some(cause)
}
