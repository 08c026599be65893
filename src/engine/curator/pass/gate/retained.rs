//! The tests that stay, and which of them can replace another.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::engine::curator::evidence::{Evidence, OtherTest};
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::curator::pass::PassOptions;
use crate::engine::curator::pass::initial_runs::{InitialRuns, TestStatus};
use crate::engine::curator::scan;
use crate::engine::curator::scan::mutation_blind_spots::BlindSpot;
use crate::engine::index::Test;
use crate::engine::model::coverage::{Footprint, Ran};
use crate::engine::model::{Location, RepoPath, TestId};
use crate::engine::mutation::Position;

pub struct RetainedTests<'a> {
    tests: &'a [Test],
    initial_runs: &'a InitialRuns<'a>,
    /// Indexed by test, like the next two fields. True if the test passes, asserts something, and depends on neither
    /// randomness nor the machine that runs it.
    is_dependable: Vec<bool>,
    /// Whether the test awaits a rewrite.
    is_flagged: Vec<bool>,
    /// Whether an open pull request would remove the test.
    is_proposed: Vec<bool>,
    same_id_count: FxHashMap<&'a TestId, usize>,
    leaving: BTreeSet<usize>,
    /// Tests that replace a removed test, and so must stay.
    pinned: BTreeSet<usize>,
    /// The tests that run a file, and what they run of it.
    by_file: FxHashMap<&'a RepoPath, Vec<(usize, &'a Ran)>>,
}

impl<'a> RetainedTests<'a> {
    pub fn new(parsed_tests: &'a ParsedTests, options: &PassOptions, initial_runs: &'a InitialRuns) -> Self {
        let tests = parsed_tests.index.tests();
        let (mut same_id_count, mut by_file) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (place, test) in tests.iter().enumerate() {
            *same_id_count.entry(&test.id).or_default() += 1;
            let files = initial_runs.footprint(place).into_iter().flat_map(|footprint| &footprint.files);
            files.for_each(|(path, ran)| by_file.entry(path).or_default().push((place, &**ran)));
        }
        let statuses = &initial_runs.statuses;
        let is_flagged =
            |test: &Test| options.flagged.iter().any(|id| *id == test.id.to_string() || id == test.id.file.as_str());
        let is_plain = |test| {
            parsed_tests
                .definition(test)
                .and_then(|at| BlindSpot::of(parsed_tests, at))
                .is_none_or(BlindSpot::is_dependable)
        };
        Self {
            tests,
            initial_runs,
            is_dependable: (0..tests.len())
                .into_par_iter()
                .map(|at| statuses[at] == TestStatus::Passing && scan::asserts(parsed_tests, at) && is_plain(at))
                .collect(),
            is_flagged: tests.iter().map(is_flagged).collect(),
            is_proposed: tests.iter().map(|test| options.proposed.contains(&test.id.to_string())).collect(),
            same_id_count,
            leaving: BTreeSet::new(),
            pinned: BTreeSet::new(),
            by_file,
        }
    }

    pub fn leaving(&self) -> &BTreeSet<usize> {
        &self.leaving
    }

    pub fn remove(&mut self, test: usize) {
        self.leaving.insert(test);
    }

    pub fn pin(&mut self, test: usize) {
        self.pinned.insert(test);
    }

    pub fn is_pinned(&self, test: usize) -> bool {
        self.pinned.contains(&test)
    }

    pub fn is_flagged(&self, test: usize) -> bool {
        self.is_flagged[test]
    }

    pub fn has_duplicate_id(&self, test: usize) -> bool {
        self.same_id_count[&self.tests[test].id] > 1
    }

    pub fn stays_and_passes(&self, test: usize) -> bool {
        // If two tests share an id, an open proposal for that id removes only the later one.
        let is_proposed = self.is_proposed[test] && !self.has_duplicate_id(test);
        self.initial_runs.statuses[test] == TestStatus::Passing
            && !self.leaving.contains(&test)
            && !is_proposed
            && !self.is_flagged[test]
    }

    pub fn can_replace(&self, test: usize, for_test: usize) -> bool {
        test != for_test && self.is_replacement(test)
    }

    /// Whether the test can replace others.
    pub fn is_replacement(&self, test: usize) -> bool {
        self.is_dependable[test] && self.stays_and_passes(test) && !self.has_duplicate_id(test)
    }

    /// A reference to `test`, for use in the evidence about `seen_from`. It omits the file if both are in the same one.
    pub fn name(&self, test: usize, seen_from: usize) -> OtherTest {
        let Test { id, line, .. } = &self.tests[test];
        let file = (id.file != self.tests[seen_from].id.file).then(|| id.file.clone());
        OtherTest { name: id.name.clone(), file, line: *line }
    }

    pub fn names(&self, tests: &[usize], seen_from: usize) -> Vec<OtherTest> {
        tests.iter().map(|&test| self.name(test, seen_from)).collect()
    }

    /// The tests that cover this position.
    pub fn running(&self, file: &RepoPath, at: Position) -> impl Iterator<Item = usize> {
        let runners = self.by_file.get(file).into_iter().flatten();
        runners.filter(move |(_, ran)| at.is_among(&ran.lines)).map(|(test, _)| *test)
    }

    /// Picks a few retained tests that together cover the footprint, starting with `twin`, the test that this one
    /// duplicates. Fails with a line or branch that only this test covers.
    ///
    /// Test helpers in other files count too, since the test may be testing them.
    pub fn cover(&self, test: usize, footprint: &Footprint, twin: Option<usize>) -> Result<Vec<usize>, Evidence> {
        let mut chosen = Vec::from_iter(twin);
        let is_wanted = |path: &RepoPath| self.initial_runs.is_production(path) || *path != self.tests[test].id.file;
        for (path, own) in footprint.files.iter().filter(|(path, _)| is_wanted(path)) {
            let mut choose = |runs: &dyn Fn(&Ran) -> bool| {
                let has_run = |&other: &usize| {
                    self.initial_runs.footprint(other).and_then(|at| at.files.get(path)).is_some_and(|ran| runs(ran))
                };
                let others =
                    self.by_file[path].iter().filter(|(other, ran)| runs(ran) && self.can_replace(*other, test));
                let best =
                    || others.max_by_key(|(other, ran)| (self.is_pinned(*other), ran.lines.len(), Reverse(*other)));
                chosen.iter().any(has_run) || best().inspect(|(other, _)| chosen.push(*other)).is_some()
            };
            if let Some(line) = own.lines.iter().find(|&line| !choose(&|ran| ran.lines.contains(line))) {
                return Err(Evidence::UniqueLine(Location::new(path.clone(), line)));
            }
            if let Some(branch) = own.branches.iter().find(|branch| !choose(&|ran| ran.branches.contains(branch))) {
                return Err(Evidence::UniqueBranch(Location::new(path.clone(), branch.line)));
            }
        }
        Ok(chosen)
    }

    /// Whether `twin` covered every production line and branch, and opened every file, that its duplicate `test` did.
    pub fn is_covered_by(&self, test: usize, twin: usize) -> bool {
        let Some((own, theirs)) = self.initial_runs.footprint(test).zip(self.initial_runs.footprint(twin)) else {
            return false;
        };
        let is_shared = |(path, ran): (&RepoPath, &Arc<Ran>)| {
            let covers = |other: &Arc<Ran>| {
                ran.lines.without(&other.lines).is_empty() && ran.branches.is_subset(&other.branches)
            };
            !self.initial_runs.is_production(path) || theirs.files.get(path).is_some_and(covers)
        };
        own.opened.is_subset(&theirs.opened) && own.files.iter().all(is_shared)
    }
}
