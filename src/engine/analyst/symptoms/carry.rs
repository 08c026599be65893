//! Brings a test to a commit that is older than it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Carriage, FailingTest};
use crate::engine::analyst::workshop::Overlay;
use crate::engine::index::{FileRole, Index, Test};
use crate::engine::languages::recognise;
use crate::engine::model::RepoPath;
use crate::engine::repo::{Entry, RepoError};

/// A test that has been rewritten goes back as it is now, since what it checks now may have broken long before.
pub(super) fn ways(test: &FailingTest, good: &Index) -> Result<Vec<Carriage>, RepoError> {
    let carried = if stands_apart(test) { vec![Carriage::Files, Carriage::Graft] } else { vec![Carriage::Graft] };
    Ok(match (test.index.test(&test.id), good.test(&test.id)) {
        (None, _) => vec![Carriage::Own],
        (Some(_), None) => carried,
        (Some(new), Some(old)) if source(test.index, new)? == source(good, old)? => {
            [vec![Carriage::Own], carried].concat()
        }
        (Some(_), Some(_)) => [carried, vec![Carriage::Own]].concat(),
    })
}

pub(super) fn overlay(test: &FailingTest, older: &Index, carriage: Carriage) -> Result<Overlay, RepoError> {
    let Some(parsed) = test.index.test(&test.id) else { return Ok(Overlay::default()) };
    if carriage == Carriage::Own && older.test(&test.id).is_some() {
        return Ok(Overlay::default());
    }
    let (mut overlay, mut borrowed) = (Overlay::default(), files(test.index, parsed, older));
    if (carriage == Carriage::Graft || !stands_apart(test))
        && let Some(text) = graft(test.index, parsed, older)?
    {
        borrowed.retain(|entry| !older.snapshot().contains(entry.path.as_str()));
        overlay.written.insert(test.id.file.clone(), Some(text.into_bytes()));
    }
    Ok(Overlay { borrowed, ..overlay })
}

/// A file that also holds production code would bring the fault along.
fn stands_apart(test: &FailingTest) -> bool {
    FileRole::of(&test.id.file) == FileRole::Test
}

/// The test code that the test uses, and the tests' data, where they differ. Sorted.
fn files(bad: &Index, test: &Test, older: &Index) -> Vec<Entry> {
    let reached = bad.reached_from_test(test);
    let used: BTreeSet<&RepoPath> =
        reached.symbols().iter().map(|id| bad.path(id.file)).chain([&test.id.file]).collect();
    let is_needed = |entry: &&Entry| {
        let old = older.snapshot().entry(entry.path.as_str());
        let is_support = || bad.tests_in(&entry.path).is_empty() && (old.is_none() || recognise(&entry.path).is_none());
        old != Some(entry)
            && FileRole::of(&entry.path) == FileRole::Test
            && (used.contains(&entry.path) || is_support())
    };
    bad.snapshot().files().filter(is_needed).cloned().collect()
}

fn lines(index: &Index, test: &Test) -> Range<usize> {
    let lines = &index.symbol(test.symbol).lines;
    lines.start as usize - 1..lines.end as usize - 1
}

fn source(index: &Index, test: &Test) -> Result<String, RepoError> {
    let (text, lines) = (index.source_text(test.symbol.file)?, lines(index, test));
    Ok(text.lines().take(lines.end).skip(lines.start).collect::<Vec<_>>().join("\n"))
}

/// The older file with the test in place of its former self, or after the last test of its suite.
fn graft(bad: &Index, test: &Test, older: &Index) -> Result<Option<String>, RepoError> {
    let Some(file) = older.file(test.id.file.as_str()) else { return Ok(None) };
    let is_sibling = |other: &&Test| other.id.groups == test.id.groups && other.symbol.file == file;
    let siblings: Vec<&Test> = older.tests_in(&test.id.file).iter().filter(is_sibling).collect();
    let (text, new) = (older.source_text(file)?, source(bad, test)?);
    let mut kept: Vec<&str> = text.lines().collect();
    let place = match (siblings.iter().find(|other| other.id.name == test.id.name), siblings.last()) {
        (Some(former), _) => lines(older, former),
        (None, Some(last)) => lines(older, last).end..lines(older, last).end,
        (None, None) if test.id.groups.is_empty() => kept.len()..kept.len(),
        (None, None) => return Ok(None),
    };
    kept.splice(place.start.min(kept.len())..place.end.min(kept.len()), [new.as_str()]);
    Ok(Some(kept.join("\n") + "\n"))
}
