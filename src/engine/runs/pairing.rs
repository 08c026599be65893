//! Pairs the tests of two runs, and explains those that only one run reported.

use std::cell::LazyCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::{pair_cases, words};
use super::renames::Bodies;
use super::suite_run::{Definitions, LOADING, load_failure_over};
use super::{Instance, Unit};
use crate::engine::index::Index;
use crate::engine::model::test_run::{Failure, LoadFailure, Outcome, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::Change;

/// One run, and the commit that it was made on.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub index: &'a Index,
    pub run: &'a TestRun,
}

/// One test on both sides. A side is absent if the test does not exist there, or if the run stopped before reaching it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    pub base: Option<Instance>,
    pub head: Option<Instance>,
}

impl Pair {
    pub fn outcomes(&self) -> (Option<Outcome>, Option<Outcome>) {
        (self.base.as_ref().map(|test| test.outcome), self.head.as_ref().map(|test| test.outcome))
    }

    /// The head's instance of the test, or the base's if the head has none.
    pub fn latest(&self) -> &Instance {
        self.head.as_ref().or(self.base.as_ref()).expect("a paired test exists on one side")
    }
}

/// Pairs the tests, sorted by file and line. `unit` determines which parsed tests belong to a package that failed to
/// load.
pub fn pair(base: Side, head: Side, change: &Change, unit: &Unit) -> Vec<Pair> {
    pair_where(base, head, change, &|file| unit.runs(file))
}

/// Like [`pair`], for callers that have no [`Unit`]. `is_run` says whether the runner collects a file.
pub fn pair_where(base: Side, head: Side, change: &Change, is_run: &dyn Fn(&RepoPath) -> bool) -> Vec<Pair> {
    let moved = change.files.iter().filter(|file| file.is_renamed());
    let forward: FxHashMap<&RepoPath, &RepoPath> =
        moved.filter_map(|file| file.old_path().zip(file.new_path())).collect();
    let backward: FxHashMap<&RepoPath, &RepoPath> = forward.iter().map(|(old, new)| (*new, *old)).collect();
    let follow = |id: &TestId, moves: &FxHashMap<&RepoPath, &RepoPath>| TestId {
        file: moves.get(&id.file).map_or(&id.file, |moved| moved).clone(),
        ..id.clone()
    };

    let (mut base_tests, mut head_tests) =
        (Definitions::of(base.run).instances(), Definitions::of(head.run).instances());
    let (mut base_gaps, mut head_gaps) = (Unreported::new(base), Unreported::new(head));
    let (mut base_bodies, mut head_bodies) = (Bodies::new(base.index), Bodies::new(head.index));
    let mut pairs = Vec::new();

    let same = base_tests.keys().map(|old| (old.clone(), follow(old, &forward)));
    let mut matches: Vec<(TestId, TestId)> = same.filter(|(_, new)| head_tests.contains_key(new)).collect();
    let (matched_old, matched_new): (FxHashSet<&TestId>, FxHashSet<&TestId>) =
        matches.iter().map(|(a, b)| (a, b)).unzip();
    let gone =
        base_tests.keys().filter(|old| !matched_old.contains(old) && head.index.test(&follow(old, &forward)).is_none());
    let come = head_tests
        .keys()
        .filter(|new| !matched_new.contains(new) && base.index.test(&follow(new, &backward)).is_none());
    let renamed = base_bodies.renamed(gone.collect(), &mut head_bodies, come.collect());
    matches.extend(renamed);

    let written = LazyCell::new(|| words_added(head.index, change));
    for (old, new) in matches {
        let (Some(old_cases), Some(new_cases)) = (base_tests.remove(&old), head_tests.remove(&new)) else { continue };
        let is_rewritten = || base_bodies.of(&old) != head_bodies.of(&new);
        pairs.extend(pair_cases(old_cases, new_cases, is_rewritten, |word| written.contains(word)));
    }
    for test in base_tests.into_values().flatten() {
        let head = head_gaps.explain(follow(&test.id, &forward), &test, base.index);
        pairs.push(Pair { base: Some(test), head });
    }
    for test in head_tests.into_values().flatten() {
        let base = base_gaps.explain(follow(&test.id, &backward), &test, head.index);
        pairs.push(Pair { base, head: Some(test) });
    }

    let reported: FxHashSet<TestId> =
        pairs.iter().filter_map(|pair| Some(pair.head.as_ref()?.id.definition())).collect();
    for test in head_gaps.never_loaded(is_run, &reported) {
        let old = follow(&test.id, &backward);
        let was_unloaded = load_failure_over(base.run, &old.file).is_some();
        pairs.push(Pair { base: was_unloaded.then(|| base_gaps.unloaded(old, test.line)).flatten(), head: Some(test) });
    }
    pairs.sort_by(|a, b| (&a.latest().id.file, a.latest().line).cmp(&(&b.latest().id.file, b.latest().line)));
    pairs
}

/// The words in the lines and file names that the change adds.
fn words_added(head: &Index, change: &Change) -> FxHashSet<String> {
    let mut added = FxHashSet::default();
    for file in &change.files {
        let text = file.new_path().and_then(|path| head.snapshot().text(path.as_str())).unwrap_or_default();
        let lines = text.lines().zip(1..).filter(|(_, number)| file.adds_line(*number)).map(|(line, _)| line);
        let name = file.new_path().filter(|_| file.old_path() != file.new_path()).map(RepoPath::stem);
        added.extend(lines.chain(name).flat_map(words).map(str::to_owned));
    }
    added
}

/// The tests of one side that its run did not report.
struct Unreported<'a> {
    side: Side<'a>,
    /// The load failures that explain at least one missing test. Each is shared by all its tests.
    used: FxHashMap<&'a RepoPath, Arc<Failure>>,
}

impl<'a> Unreported<'a> {
    fn new(side: Side<'a>) -> Self {
        Self { side, used: FxHashMap::default() }
    }

    /// The outcome of a test that only the other side reported. `None` if it does not exist here, or the run stopped
    /// before it.
    fn explain(&mut self, id: TestId, other: &Instance, other_index: &Index) -> Option<Instance> {
        let index = self.side.index;
        let parsed = index.test(&id);
        let line = parsed.map_or(other.line, |test| test.line);
        // A file that does not parse may hide a test that is still there.
        let is_readable = index.file(id.file.as_str()).is_none_or(|file| index.gap_of(file).is_none());
        let is_gone = parsed.is_none() && other_index.test(&other.id).is_some() && is_readable;
        if !is_gone && let Some(mut test) = self.unloaded(id.clone(), line) {
            test.native_name.clone_from(&other.native_name);
            return Some(test);
        }
        (parsed.is_some() && self.side.run.cut_short.is_none())
            .then(|| Instance::unreported(id, line, Outcome::Skipped))
    }

    fn unloaded(&mut self, id: TestId, line: u32) -> Option<Instance> {
        let LoadFailure { scope, failure } = load_failure_over(self.side.run, &id.file)?;
        let mut test = Instance::unreported(id, line, Outcome::Errored);
        test.failure = Some(self.used.entry(scope).or_insert_with(|| Arc::new(failure.clone())).clone());
        test.unloaded = Some(scope.clone());
        Some(test)
    }

    /// For each load failure that explains no test yet, the tests parsed in its scope, or a placeholder if there are
    /// none.
    fn never_loaded(&mut self, is_run: &dyn Fn(&RepoPath) -> bool, reported: &FxHashSet<TestId>) -> Vec<Instance> {
        let Side { index, run } = self.side;
        let mut found = Vec::new();
        for LoadFailure { scope, .. } in &run.load_failures {
            if self.used.contains_key(scope) {
                continue;
            }
            let is_below = |id: &TestId| load_failure_over(run, &id.file).is_some_and(|over| over.scope == *scope);
            let parsed = index.tests().iter().filter(|test| test.id.file.is_under(scope.as_str()) && !test.skipped);
            let lost =
                parsed.filter(|test| is_run(&test.id.file) && is_below(&test.id) && !reported.contains(&test.id));
            found.extend(lost.filter_map(|test| self.unloaded(test.id.clone(), test.line)));
            if !self.used.contains_key(scope) {
                found.extend(self.unloaded(TestId::new(scope.clone(), Vec::new(), LOADING), 1));
            }
        }
        found
    }
}
