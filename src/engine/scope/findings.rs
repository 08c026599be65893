//! The results of both stages. Tests are referred to by their index in [`ScopeReport::tests`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::model::test_run::Outcome;
use crate::engine::model::{CommitId, Gap, Location, RepoPath};
use crate::engine::requirements::{Id, Requirement, TracedTest};
use crate::engine::tools::SelectionCommands;

#[derive(Clone, Debug)]
pub struct ScopeReport {
    pub range: CommitRange,
    pub verdict: Verdict,
    /// Every test of the head.
    pub tests: Vec<TracedTest>,
    pub changes: Changes,
    pub selection: Selection,
    pub commands: SelectionCommands,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct CommitRange {
    pub base_name: String,
    /// The merge base.
    pub base: CommitId,
    pub head: CommitId,
    pub commits: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Ready to ship, provided that the selected tests pass.
    ShipReady,
    Blocked,
    NotConfigured,
}

/// The result of stage 1: the requirement or area that each change belongs to.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub attributed: Vec<Attribution>,
    pub unattributed: Vec<Unattributed>,
    pub excluded: Vec<(RepoPath, Exclusion)>,
    /// The areas of the ids in commit messages and in the pull request's text.
    pub mentioned: BTreeSet<Arc<str>>,
    pub widening: Widening,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribution {
    /// For removed code, this is its location on the base.
    pub location: Location,
    /// Empty for a whole file.
    pub symbol: String,
    /// Absent where the file belongs to the area as a whole.
    pub id: Option<Id>,
    pub area: Arc<str>,
    pub rule: Rule,
}

/// What decided an attribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Symbol,
    Class,
    Header,
    Paths,
    Coverage,
    /// A test, or a test file's other code, belongs to the ids that it names.
    Test,
    /// An index file or a test-case document belongs to the ids that it declares.
    Index,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unattributed {
    pub location: Location,
    pub symbol: String,
    pub reason: Doubt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    NoId,
    Outdated { written: String, declared: Id },
    SeveralAreas(Vec<Arc<str>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    Docs,
    CommentsOrLayout,
}

/// The areas and tests affected by changes that could not be attributed.
#[derive(Clone, Debug, Default)]
pub struct Widening {
    pub areas: BTreeSet<Arc<str>>,
    pub tests: BTreeSet<usize>,
    /// The files whose effects are unknown. If there is any, the whole suite is selected.
    pub unbounded: BTreeSet<RepoPath>,
}

/// Stage 2: the tests that must pass.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Sorted by name.
    pub areas: Vec<AreaScope>,
    /// The declared areas that are not in scope.
    pub areas_left_out: Vec<Arc<str>>,
    pub tests: BTreeMap<usize, Purpose>,
    pub is_everything: bool,
    /// False if the search reached its step limit, so that fewer tests might be enough.
    pub is_fewest: bool,
    /// The tests' outcomes on the head, from the test history.
    pub outcomes: BTreeMap<usize, Outcome>,
    /// The tests that verify each attributed id.
    pub verifiers: BTreeMap<Id, Vec<usize>>,
}

#[derive(Clone, Debug)]
pub struct AreaScope {
    pub name: Arc<str>,
    pub involvement: Involvement,
    pub requirements: Vec<RequirementScope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Involvement {
    Changed,
    Mentioned,
    /// The area is affected only by changes that could not be attributed to any area. Its tests are selected, but its
    /// gaps do not block the change.
    Reached,
}

#[derive(Clone, Debug)]
pub struct RequirementScope {
    pub requirement: Requirement,
    pub is_touched: bool,
    /// The tests that verify it and are not skipped.
    pub tests: Vec<usize>,
    pub has_skipped_tests: bool,
    /// It requires a test tier, and none of its tests is in that tier.
    pub lacks_tier: bool,
}

/// Why a test is selected. The first reason that applies is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Touched,
    ReachesChange,
    AreaReached,
    Cover,
    WholeSuite,
}

impl AreaScope {
    pub fn is_impacted(&self) -> bool {
        self.involvement != Involvement::Reached
    }

    /// The tests that verify any of its requirements.
    pub fn tests(&self) -> BTreeSet<usize> {
        self.requirements.iter().flat_map(|scope| scope.tests.iter().copied()).collect()
    }

    /// Its functional requirements that no test verifies.
    pub fn untested(&self) -> impl Iterator<Item = &RequirementScope> {
        self.requirements.iter().filter(|scope| scope.requirement.is_functional && scope.tests.is_empty())
    }
}

impl Selection {
    pub fn impacted_areas(&self) -> impl Iterator<Item = &AreaScope> {
        self.areas.iter().filter(|area| area.is_impacted())
    }

    pub fn coverage_gaps(&self) -> impl Iterator<Item = &RequirementScope> {
        self.impacted_areas().flat_map(AreaScope::untested)
    }

    /// The selected tests that failed on the head.
    pub fn failing(&self) -> impl Iterator<Item = usize> {
        self.tests.keys().copied().filter(|test| self.outcomes.get(test).is_some_and(|outcome| outcome.is_failure()))
    }
}
