//! Matches each result to a parsed test, and gives it that test's id and line.

use std::cell::OnceCell;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::engine::index::{Index, Test};
use crate::engine::model::test_run::{TestResult, TestRun, WHOLE_FILE};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::{ToolContext, open_title};

/// Replaces the checkout's path in an id, since that path differs between runs.
pub(super) const CHECKOUT: &str = "<checkout>";

/// Files whose module is named after their folder.
const NAMELESS_FILES: [&str; 4] = ["mod", "lib", "main", "__init__"];

/// Makes paths in a tool's output relative to the repository's root.
pub(super) fn without_checkout(text: &str, context: &ToolContext) -> String {
    let root = context.workspace.root().display().to_string();
    text.replace(&format!("file://{root}/"), "").replace(&format!("{root}/"), "").replace(&root, ".")
}

/// Drops results that nested packages report themselves, and details that differ between checkouts.
pub(super) fn tidy(run: &mut TestRun, context: &ToolContext, opaque_below: &[RepoPath]) {
    let reporting = || context.package.nested.iter().filter(|root| !opaque_below.contains(root));
    let is_own = |path: &RepoPath| !reporting().any(|root| path.is_under(root.as_str()));
    run.results.retain(|result| is_own(&result.id.file));
    run.load_failures.retain(|failure| is_own(&failure.scope));
    let root = context.workspace.root().display().to_string();
    for TestResult { id, .. } in &mut run.results {
        for title in id.groups.iter_mut().chain([&mut id.name]).chain(&mut id.case).filter(|at| at.contains(&root)) {
            *title = title.replace(&root, CHECKOUT);
        }
    }
    if let Some(cause) = &mut run.cut_short {
        *cause = without_checkout(cause, context);
    }
    let failures = run.results.iter_mut().filter_map(|result| result.failure.as_mut());
    for failure in failures.chain(run.load_failures.iter_mut().map(|load| &mut load.failure)) {
        failure.message = without_checkout(&failure.message, context);
        failure.trace = without_checkout(&failure.trace, context);
    }
}

pub(crate) fn to_parsed_tests(run: &mut TestRun, index: &Index) {
    let mut finder = None;
    for result in &mut run.results {
        if let Some(test) = index.test(&result.id) {
            result.line = Some(test.line);
            continue;
        }
        let finder = finder.get_or_insert_with(|| Finder::new(index));
        let (test, case) = match finder.by_name(&result.id) {
            Some(test) => (test, result.id.case.take()),
            None => match finder.by_open_title(&result.id).filter(|_| result.id.name != WHOLE_FILE) {
                Some(test) => (test, Some(filled_titles(&result.id, &test.id))),
                None => continue,
            },
        };
        result.id = TestId { case, ..test.id.clone() };
        result.line = Some(test.line);
    }
}

type Pattern = OnceCell<Option<Regex>>;

struct Finder<'a> {
    index: &'a Index,
    /// Tests by name, and also by their concatenated titles, which JavaScript's JUnit reports use.
    named: FxHashMap<String, Vec<&'a Test>>,
    /// For each file, the tests whose titles are computed at run time. Their patterns are compiled lazily.
    open: FxHashMap<&'a RepoPath, Vec<(&'a Test, Pattern)>>,
}

impl<'a> Finder<'a> {
    fn new(index: &'a Index) -> Self {
        let mut finder = Self { index, named: FxHashMap::default(), open: FxHashMap::default() };
        for test in index.tests() {
            finder.named.entry(test.id.name.clone()).or_default().push(test);
            if !test.id.groups.is_empty() {
                finder.named.entry(titles(&test.id).collect::<Vec<_>>().join(" ")).or_default().push(test);
            }
            // Tests that a helper declares keep the names that the runner gave them.
            if test.open_title && !test.is_stand_in() {
                finder.open.entry(&test.id.file).or_default().push((test, Default::default()));
            }
        }
        finder
    }

    fn by_name(&self, id: &TestId) -> Option<&'a Test> {
        let candidates = self.named.get(id.name.trim())?.iter().filter(|test| test.id.file.is_under(id.file.as_str()));
        let names_file = self.index.snapshot().contains(id.file.as_str());
        let mut rated: Vec<_> =
            candidates.filter_map(|test| Some((likeness(id, &test.id, names_file)?, *test))).collect();
        rated.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
        match rated.as_slice() {
            [(best, _), (next, _), ..] if best == next => None,
            rated => rated.first().map(|(_, test)| *test),
        }
    }

    /// Finds a test with a computed title. If several match, picks the one with the most fixed words.
    fn by_open_title(&self, id: &TestId) -> Option<&'a Test> {
        let reported = titles(id).collect::<Vec<_>>().join("\u{1}");
        let fitting = self.open.get(&id.file)?.iter().filter(|(test, pattern)| {
            let compile = || {
                let parts: Vec<String> = titles(&test.id).map(open_title::pattern).collect();
                Regex::new(&format!("^{}$", parts.join("\u{1}"))).ok()
            };
            test.id.groups.len() == id.groups.len()
                && pattern.get_or_init(compile).as_ref().is_some_and(|at| at.is_match(&reported))
        });
        fitting.map(|(test, _)| *test).max_by_key(|test| titles(&test.id).map(open_title::fixed_length).sum::<usize>())
    }
}

fn titles(id: &TestId) -> impl Iterator<Item = &str> {
    id.groups.iter().chain([&id.name]).map(String::as_str)
}

fn filled_titles(reported: &TestId, parsed: &TestId) -> String {
    let filled = titles(reported).zip(titles(parsed)).filter(|(filled, open)| filled != open).map(|(filled, _)| filled);
    filled.chain(reported.case.as_deref()).collect::<Vec<_>>().join(" > ")
}

/// How well a reported class or module path fits a parsed test's file and groups. `None` if it names another test.
fn likeness(reported: &TestId, parsed: &TestId, names_file: bool) -> Option<(usize, usize, bool)> {
    let stem = Some(parsed.file.stem()).filter(|stem| !NAMELESS_FILES.contains(stem));
    let path: Vec<&str> = parsed.file.folder_names().chain(stem).collect();
    let groups = parsed.groups.iter().map(String::as_str);
    let mut known: Vec<&str> = path.into_iter().chain(groups).collect();
    // A class often has the same name as its file.
    known.dedup();
    let shared_end = known.iter().rev().zip(reported.groups.iter().rev()).take_while(|(a, b)| *a == b).count();
    let shared = reported.groups.iter().filter(|name| known.contains(&name.as_str())).count();
    let is_other =
        names_file && reported.name == parsed.name && shared_end < reported.groups.len().max(parsed.groups.len());
    (!is_other).then_some((shared_end, shared, parsed.file.folder() == reported.file.as_str()))
}
