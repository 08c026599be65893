//! Finds a test by its titles when a report has concatenated them. Each tool uses its own separator.

use std::cell::OnceCell;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::engine::index::Test;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::open_title;

/// A computed title with fewer fixed letters than this would match tests in any file.
const MIN_FIXED_LETTERS: usize = 6;

pub(super) struct Titles<'a> {
    fixed: FxHashMap<String, Vec<&'a Test>>,
    /// The tests with computed titles, each with its lazily compiled pattern.
    open: Vec<(&'a Test, OnceCell<Option<Regex>>)>,
}

impl<'a> Titles<'a> {
    pub fn new(tests: impl Iterator<Item = &'a Test>) -> Self {
        let mut titles = Self { fixed: FxHashMap::default(), open: Vec::new() };
        for test in tests {
            titles.fixed.entry(parts(&test.id).flat_map(squeezed).collect()).or_default().push(test);
            titles.open.extend(test.open_title.then(|| (test, OnceCell::new())));
        }
        titles
    }

    /// The only test with these titles, in `file` if one is given. If its title is computed, `titles` becomes its case.
    pub fn find(&self, titles: &str, file: Option<&RepoPath>) -> Option<TestId> {
        let is_there = |test: &Test| file.is_none_or(|file| test.id.file == *file);
        let same = self.fixed.get(&squeezed(titles).collect::<String>()).into_iter().flatten();
        let mut same = same.filter(|test| is_there(test));
        if let Some(first) = same.next() {
            return same.all(|other| other.id == first.id).then(|| first.id.clone());
        }
        let open = self.open.iter().filter(|(test, _)| is_there(test));
        let mut fitting: Vec<(usize, &TestId)> = open
            .filter(|(test, pattern)| {
                pattern.get_or_init(|| compile(&test.id)).as_ref().is_some_and(|pattern| pattern.is_match(titles))
            })
            .map(|(test, _)| (parts(&test.id).map(open_title::fixed_length).sum(), &test.id))
            .filter(|(fixed, _)| file.is_some() || *fixed >= MIN_FIXED_LETTERS)
            .collect();
        fitting.sort();
        fitting.dedup();
        let (fixed, best) = fitting.pop()?;
        fitting.last().is_none_or(|(next, _)| *next < fixed).then(|| best.clone().with_case(titles))
    }
}

fn parts(id: &TestId) -> impl Iterator<Item = &str> {
    id.groups.iter().chain([&id.name]).map(String::as_str)
}

fn squeezed(title: &str) -> impl Iterator<Item = char> {
    title.chars().filter(|letter| !letter.is_whitespace() && !['>', '›'].contains(letter))
}

fn compile(id: &TestId) -> Option<Regex> {
    Regex::new(&format!("^{}$", parts(id).map(open_title::pattern).collect::<Vec<_>>().join("(?: [>›] | )?"))).ok()
}
