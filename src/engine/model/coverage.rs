//! The code that each test ran, which a merged coverage report cannot show.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CommitId, RepoPath, TestId};

/// A set of line numbers, stored as sorted, non-adjacent ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines(Vec<Range<u32>>);

impl Lines {
    pub fn of_ranges(ranges: impl IntoIterator<Item = Range<u32>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }

    /// Half-open.
    pub fn ranges(&self) -> &[Range<u32>] {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().cloned().flatten()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(ExactSizeIterator::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, line: u32) -> bool {
        self.overlaps(&(line..line.saturating_add(1)))
    }

    pub fn overlaps(&self, lines: &Range<u32>) -> bool {
        let next = self.0.get(self.0.partition_point(|range| range.end <= lines.start));
        !lines.is_empty() && next.is_some_and(|range| range.start < lines.end)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::of_ranges(self.0.iter().chain(&other.0).cloned())
    }

    pub fn without(&self, other: &Self) -> Self {
        self.iter().filter(|line| !other.contains(*line)).collect()
    }
}

impl FromIterator<u32> for Lines {
    fn from_iter<T: IntoIterator<Item = u32>>(lines: T) -> Self {
        Self::of_ranges(lines.into_iter().map(|line| line..line.saturating_add(1)))
    }
}

/// One outcome of a conditional.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Branch {
    pub line: u32,
    /// Distinguishes the branches of one line. Comparable only between measurements of the same file content.
    pub arm: u32,
}

/// The lines and branches that ran in one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ran {
    pub lines: Lines,
    /// Empty where the tool gives none.
    pub branches: BTreeSet<Branch>,
}

/// What one test, or one phase of a run, touched in the repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Includes test code, if the tool measures it. Many tests share the same value.
    pub files: BTreeMap<RepoPath, Arc<Ran>>,
    /// Committed files that it read as data. Not every tool can tell: see [`CoverageMap::watched`].
    pub opened: BTreeSet<RepoPath>,
    /// The test may run more code than this: it started a program, did not pass, or could not be fully measured.
    pub is_partial: bool,
}

impl Footprint {
    pub fn lines(&self, file: &RepoPath) -> Option<&Lines> {
        self.files.get(file).map(|ran| &ran.lines)
    }

    pub fn ran(&self, file: &RepoPath, lines: &Range<u32>) -> bool {
        self.lines(file).is_some_and(|ran| ran.overlaps(lines))
    }

    pub fn add_file(&mut self, file: &RepoPath, ran: &Arc<Ran>) {
        let known = self.files.entry(file.clone()).or_insert_with(|| Arc::clone(ran));
        if known != ran {
            let known = Arc::make_mut(known);
            known.lines = known.lines.union(&ran.lines);
            known.branches.extend(&ran.branches);
        }
    }

    pub fn add(&mut self, other: &Self) {
        other.files.iter().for_each(|(file, ran)| self.add_file(file, ran));
        self.opened.extend(other.opened.iter().cloned());
        self.is_partial |= other.is_partial;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverageMap {
    /// The commit that the paths and line numbers refer to.
    pub commit: CommitId,
    /// By definition: the cases of a test are merged. A skipped test has an empty, partial footprint.
    pub tests: BTreeMap<TestId, Footprint>,
    /// What ran while modules were loaded, whichever test loaded them.
    pub at_import: Footprint,
    /// What ran in set-up or teardown that several tests share.
    pub shared: Footprint,
    /// The executable lines of each measured file.
    pub executable: BTreeMap<RepoPath, Lines>,
    /// The test files for which reads of data files were tracked.
    pub watched: BTreeSet<RepoPath>,
}

impl CoverageMap {
    pub fn empty(commit: CommitId) -> Self {
        Self {
            commit,
            tests: BTreeMap::new(),
            at_import: Footprint::default(),
            shared: Footprint::default(),
            executable: BTreeMap::new(),
            watched: BTreeSet::new(),
        }
    }

    /// The footprint of a test. For a case, that of its test.
    pub fn of(&self, test: &TestId) -> Option<&Footprint> {
        if test.case.is_some() { self.tests.get(&test.definition()) } else { self.tests.get(test) }
    }

    /// Everything that ran, inside or outside tests. Compare it with [`Self::executable`] to get each file's line
    /// coverage.
    pub fn total(&self) -> Footprint {
        let mut total = self.at_import.clone();
        self.tests.values().chain([&self.shared]).for_each(|footprint| total.add(footprint));
        total
    }

    /// Adds another measurement of the same files, such as that of another package.
    pub fn add(&mut self, other: Self) {
        for (test, footprint) in other.tests {
            self.tests.entry(test).or_default().add(&footprint);
        }
        self.at_import.add(&other.at_import);
        self.shared.add(&other.shared);
        for (file, lines) in other.executable {
            let known = self.executable.entry(file).or_default();
            *known = known.union(&lines);
        }
        self.watched.extend(other.watched);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn numbers() -> impl Strategy<Value = BTreeSet<u32>> {
        prop::collection::btree_set(1..24u32, 0..16)
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn lines_behave_as_a_set(a in numbers(), b in numbers(), start in 0..26u32, length in 0..4u32) {
            let [left, right] = [&a, &b].map(|set| set.iter().rev().copied().collect::<Lines>());
            prop_assert_eq!(left.len(), a.len());
            prop_assert_eq!(left.union(&right), a.union(&b).copied().collect());
            prop_assert_eq!(left.without(&right), a.difference(&b).copied().collect());
            prop_assert_eq!(left.overlaps(&(start..start + length)), a.range(start..start + length).next().is_some());
        }
    }
}
