//! Follows tests through renames, moves and merges into parametrised tests (folds).

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::Xxh3;

use super::Names;
use crate::engine::index::Index;
use crate::engine::model::words::identifiers;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::RepoError;
use crate::engine::runs::renames::Bodies;

/// A test with fewer words than this would appear to be contained in any other.
const MIN_WORDS: usize = 4;

/// A digest of the commit's tests. If two commits have the same digest, no test was renamed between them.
pub fn fingerprint(index: &Index) -> String {
    let mut hasher = Xxh3::new();
    index.tests().iter().for_each(|test| test.id.hash(&mut hasher));
    format!("{:016x}", hasher.digest())
}

/// Finds what replaced each test of `old` that `new` lacks, where possible.
pub fn trace(old: &Index, new: &Index) -> Result<Vec<(TestId, TestId)>, RepoError> {
    let (mut gone, mut come) = (only_in(old, new), only_in(new, old));
    if gone.is_empty() {
        return Ok(Vec::new());
    }
    let change = new.snapshot().repository().diff(old.snapshot().commit(), new.snapshot().commit())?;
    let moves = change.files.iter().filter(|file| file.is_renamed());
    let moves: FxHashMap<&RepoPath, &RepoPath> = moves.filter_map(|at| at.old_path().zip(at.new_path())).collect();
    let follow = |id: &TestId| TestId { file: moves.get(&id.file).copied().unwrap_or(&id.file).clone(), ..id.clone() };

    let moved = gone.iter().map(|&id| (id.clone(), follow(id)));
    let mut pairs: Vec<(TestId, TestId)> = moved.filter(|(_, moved)| new.test(moved).is_some()).collect();
    without(&mut gone, pairs.iter().map(|(from, _)| from));
    without(&mut come, pairs.iter().map(|(_, to)| to));
    pairs.extend(Bodies::new(old).renamed(gone.clone(), &mut Bodies::new(new), come));
    without(&mut gone, pairs.iter().map(|(from, _)| from));

    for of_file in gone.chunk_by(|a, b| a.file == b.file) {
        let (before, after) = (sources(old, &of_file[0].file), sources(new, &follow(of_file[0]).file));
        pairs.extend(of_file.iter().filter_map(|&id| Some((id.clone(), fold_of(id, &before, &after)?.clone()))));
    }
    Ok(pairs)
}

fn only_in<'a>(index: &'a Index, other: &Index) -> Vec<&'a TestId> {
    let mut seen: FxHashSet<&TestId> = other.tests().iter().map(|test| &test.id).collect();
    index.tests().iter().map(|test| &test.id).filter(|id| seen.insert(id)).collect()
}

fn without<'a>(ids: &mut Vec<&TestId>, taken: impl Iterator<Item = &'a TestId>) {
    let taken: FxHashSet<&TestId> = taken.collect();
    ids.retain(|id| !taken.contains(id));
}

/// The text of each test that a file defines.
fn sources<'a>(index: &'a Index, file: &RepoPath) -> Vec<(&'a TestId, String)> {
    let text = index.snapshot().text(file.as_str()).unwrap_or_default();
    let own = index.tests_in(file).iter().filter(|test| index.path(test.symbol.file) == file);
    let sources = own.filter_map(|test| {
        let bytes = &index.symbol(test.symbol).bytes;
        Some((&test.id, text.get(bytes.start as usize..bytes.end as usize)?.to_owned()))
    });
    sources.collect()
}

/// Finds the test that `gone` was merged into. It is the shortest neighbouring test that gained either a row with the
/// name of `gone`, or all of its identifiers and literals.
fn fold_of<'a>(gone: &TestId, before: &[(&TestId, String)], after: &[(&'a TestId, String)]) -> Option<&'a TestId> {
    fn words(text: &str) -> FxHashSet<&str> {
        identifiers(text).collect()
    }
    let body = before.iter().find(|(id, _)| *id == gone)?.1.replacen(&gone.name, "", 1);
    // A fold replaces JUnit's `@Test` annotation, so do not require it.
    let wanted = &words(&body) - &words("Test");
    let rows = ['"', '\'', '`'].map(|quote| format!("{quote}{}{quote}", gone.name));
    let holds_it = |source: &str| {
        rows.iter().any(|row| source.contains(row)) || wanted.len() >= MIN_WORDS && wanted.is_subset(&words(source))
    };
    let held_it = |id: &TestId| {
        before.iter().any(|(old, source)| (&old.groups, &old.name) == (&id.groups, &id.name) && holds_it(source))
    };
    let folds = after.iter().filter(|(id, source)| id.groups == gone.groups && holds_it(source) && !held_it(id));
    folds.min_by_key(|(_, source)| source.len()).map(|(id, _)| *id)
}

/// The positions of all commits.
const ALWAYS: Range<i64> = i64::MIN..i64::MAX;

/// Maps each recorded name to the current tests that its results belong to.
pub(super) struct Successors<'a> {
    names: &'a Names,
    is_present: Vec<bool>,
    later: FxHashMap<u32, Vec<u32>>,
    earlier: FxHashMap<u32, Vec<u32>>,
    /// For each old name, the position of the commit that last renamed it.
    renamed_at: FxHashMap<u32, i64>,
}

impl<'a> Successors<'a> {
    pub fn new(names: &'a Names, is_present: impl Fn(&TestId) -> bool) -> Self {
        let is_present = names.definitions.iter().map(|known| is_present(&known.id)).collect();
        let (later, earlier, renamed_at) = Default::default();
        let mut successors = Self { names, is_present, later, earlier, renamed_at };
        for rename in &names.renames {
            successors.later.entry(rename.from).or_default().push(rename.to);
            successors.earlier.entry(rename.to).or_default().push(rename.from);
            successors.renamed_at.insert(rename.from, rename.position);
        }
        successors
    }

    /// The current tests that inherit the results recorded under a name, each with the range of commit positions to
    /// which that applies.
    pub fn of(&self, name: u32) -> Vec<(&'a TestId, Range<i64>)> {
        let id = |name: u32| &self.names.definitions[name as usize].id;
        let later = self.present_along(name, &self.later);
        let all = |names: Vec<u32>, span: Range<i64>| names.into_iter().map(move |name| (id(name), span.clone()));
        match self.renamed_at.get(&name) {
            // The test was renamed, and a different test has since reused its old name.
            Some(&since) if self.is_present[name as usize] && !later.is_empty() => {
                all(later, ALWAYS.start..since).chain([(id(name), since..ALWAYS.end)]).collect()
            }
            _ if self.is_present[name as usize] => vec![(id(name), ALWAYS)],
            _ if !later.is_empty() => all(later, ALWAYS).collect(),
            // The rename is on an unmerged branch, or comes after this commit.
            _ => match self.present_along(name, &self.earlier) {
                earlier if earlier.is_empty() => vec![(id(name), ALWAYS)],
                earlier => all(earlier, ALWAYS).collect(),
            },
        }
    }

    fn present_along(&self, start: u32, edges: &FxHashMap<u32, Vec<u32>>) -> Vec<u32> {
        let (mut seen, mut found) = (vec![start], Vec::new());
        let mut pending = edges.get(&start).cloned().unwrap_or_default();
        while let Some(name) = pending.pop() {
            if !seen.contains(&name) {
                seen.push(name);
                match self.is_present.get(name as usize) {
                    Some(true) => found.push(name),
                    _ => pending.extend(edges.get(&name).into_iter().flatten()),
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::Registrar;
    use super::*;

    /// Each pair of letters is a rename, whose position is its index. Returns the tests that inherit the first name's
    /// results.
    fn successors(renames: &[&str], present: &str) -> Vec<(String, Range<i64>)> {
        let id = |letter: &str| TestId::new("t.py", Vec::new(), letter);
        let (pairs, none): (Vec<_>, _) =
            (renames.iter().map(|at| [(id(&at[..1]), id(&at[1..]))]).collect(), Names::default());
        let mut registrar = Registrar::new(&none);
        pairs.iter().zip(1..).for_each(|(pair, position)| registrar.rename(pair, position));
        let names = registrar.into_added();
        let successors = Successors::new(&names, |id| present.contains(&id.name)).of(0);
        successors.into_iter().map(|(id, span)| (id.name.clone(), span)).collect()
    }

    #[test]
    fn results_go_to_the_name_that_the_commit_has() {
        assert_eq!(successors(&["ab", "bc"], "c"), [("c".into(), ALWAYS)]);
        assert_eq!(successors(&["ab", "ba"], "a"), [("a".into(), ALWAYS)]);
        assert_eq!(successors(&["ab", "ca"], "c"), [("c".into(), ALWAYS)]);
        assert_eq!(successors(&["ab", "cb"], "c"), [("a".into(), ALWAYS)]);
        assert_eq!(successors(&["ab"], "ab"), [("b".into(), i64::MIN..1), ("a".into(), 1..i64::MAX)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_result_belongs_to_a_test(renames in prop::collection::vec("[a-d]{2}", 1..6), present in "[a-d]{0,3}") {
            let successors = successors(&renames.iter().map(String::as_str).collect::<Vec<_>>(), &present);
            prop_assert!((0..8).all(|position| successors.iter().any(|(_, span)| span.contains(&position))));
        }
    }
}
