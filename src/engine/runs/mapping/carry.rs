//! Translates a coverage map to the paths and line numbers of another commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::engine::model::coverage::{CoverageMap, Footprint, Lines, Ran};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::{Change, FileChange, Hunk};

/// `change` starts at the map's commit. A test that ran any replaced line is assumed to run the replacement.
pub fn carry(mut map: CoverageMap, change: &Change) -> CoverageMap {
    let files = change.files.iter().filter_map(|file| Some((file.old_path()?, file))).collect();
    let mut carrier = Carrier { files, moved: FxHashMap::default() };
    for footprint in map.tests.values_mut().chain([&mut map.at_import, &mut map.shared]) {
        carrier.footprint(footprint);
    }
    let tests = map.tests.into_iter();
    let executable = map.executable.into_iter().filter_map(|(file, lines)| {
        let hunks = carrier.files.get(&file).map_or(&[][..], |change| &change.hunks);
        Some((carrier.path(&file)?, renumbered(&lines, hunks)))
    });
    CoverageMap {
        commit: change.head,
        tests: tests.filter_map(|(id, ran)| Some((TestId { file: carrier.path(&id.file)?, ..id }, ran))).collect(),
        executable: executable.collect(),
        watched: carrier.paths(&map.watched),
        ..map
    }
}

struct Carrier<'a> {
    /// By their old paths.
    files: FxHashMap<&'a RepoPath, &'a FileChange>,
    moved: FxHashMap<(RepoPath, Arc<Ran>), Arc<Ran>>,
}

impl Carrier<'_> {
    /// `None` for a deleted file.
    fn path(&self, old: &RepoPath) -> Option<RepoPath> {
        self.files.get(old).map_or(Some(old), |file| file.new_path()).cloned()
    }

    fn paths(&self, old: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
        old.iter().filter_map(|file| self.path(file)).collect()
    }

    fn footprint(&mut self, footprint: &mut Footprint) {
        footprint.opened = self.paths(&footprint.opened);
        let changed: Vec<_> = footprint.files.extract_if(.., |file, _| self.files.contains_key(file)).collect();
        for (old, ran) in changed {
            let file = self.files[&old];
            let Some(new) = file.new_path() else { continue };
            // Branches are comparable only within one version of a file.
            let moved = self.moved.entry((old, ran)).or_insert_with_key(|(_, ran)| match &file.hunks[..] {
                [] => Arc::clone(ran),
                hunks => Arc::new(Ran { lines: renumbered(&ran.lines, hunks), branches: BTreeSet::new() }),
            });
            footprint.files.insert(new.clone(), Arc::clone(moved));
        }
    }
}

fn renumbered(lines: &Lines, hunks: &[Hunk]) -> Lines {
    Lines::of_ranges(lines.iter().map(|line| {
        let passed = hunks.partition_point(|hunk| hunk.old.end <= line);
        match (hunks.get(passed), hunks[..passed].last()) {
            (Some(hunk), _) if hunk.old.contains(&line) => hunk.new.clone(),
            (_, before) => {
                let moved = before.map_or(line, |hunk| (line - hunk.old.end).saturating_add(hunk.new.end));
                moved..moved.saturating_add(1)
            }
        }
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::repo::hunks_between;

    #[test]
    fn a_replaced_line_stands_for_its_replacement_and_an_inserted_one_for_nothing() {
        let hunks = hunks_between(b"a\nb\nc\n", b"new\na\nB\nB\nc\n");
        assert_eq!(renumbered(&[1, 2].into_iter().collect(), &hunks), [2, 3, 4].into_iter().collect());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_line_that_was_kept_is_found_again(old in "([abc]\n){1,12}", new in "([abc]\n){0,12}") {
            let hunks = hunks_between(old.as_bytes(), new.as_bytes());
            for (line, text) in (1..).zip(old.lines()).filter(|(line, _)| !hunks.iter().any(|at| at.old.contains(line))) {
                let moved = renumbered(&Lines::from_iter([line]), &hunks);
                let found: Vec<_> = moved.iter().map(|line| new.lines().nth(line as usize - 1)).collect();
                prop_assert_eq!(found, [Some(text)]);
            }
        }
    }
}
