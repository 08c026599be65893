//! Matches the rows of an external report to the repository's tests. An uncertain row stays unmatched.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Report;
use super::files::{Files, is_named_by_class};
use super::report::Packer;
use super::titles::Titles;
use crate::engine::index::Index;
use crate::engine::model::test_run::{TestResult, TestRun};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::runs::join;
use crate::engine::tools::formats::junit::Case;

/// How many full rows are held in memory at once.
const BATCH: usize = 10_000;

type Key<'a> = (&'a str, &'a [String], &'a str);

pub struct Joiner<'a> {
    indexes: &'a [&'a Index],
    parsed: FxHashSet<Key<'a>>,
    files: Files<'a>,
    titles: OnceCell<Titles<'a>>,
    packer: Packer,
}

/// An unmatched row that is still to be looked up by name alone.
struct Open {
    place: usize,
    class: String,
}

impl<'a> Joiner<'a> {
    /// The commit that was tested comes first, then any that it was merged with.
    pub fn new(indexes: &'a [&'a Index]) -> Self {
        let parsed = indexes.iter().flat_map(|index| index.tests()).map(|test| key(&test.id)).collect();
        Self { indexes, parsed, files: Files::new(indexes), titles: OnceCell::new(), packer: Packer::default() }
    }

    pub fn join(&mut self, path: String, digest: String, cases: Vec<Case>) -> Report {
        let mut report = Report { path, digest, ..Report::default() };
        report.rows.reserve_exact(cases.len());
        let mut cases = cases.into_iter().peekable();
        while cases.peek().is_some() {
            let run = self.joined(&report.path, cases.by_ref().take(BATCH));
            for result in run.results {
                let is_joined = self.parsed.contains(&key(&result.id));
                self.packer.add(&mut report, result, is_joined);
            }
            run.load_failures.into_iter().for_each(|unloaded| self.packer.add_unloaded(&mut report, unloaded));
        }
        report
    }

    fn joined(&self, report: &str, cases: impl Iterator<Item = Case>) -> TestRun {
        let (mut run, mut open) = (TestRun::default(), Vec::new());
        let mut files_of: FxHashMap<(Option<String>, String), Vec<RepoPath>> = FxHashMap::default();
        for mut case in cases {
            let files = files_of.entry((case.file.clone(), case.class.clone())).or_insert_with(|| self.files_of(&case));
            let file = self.choose(files, report, Some(case.name_and_parameters().0));
            let (class, name, place) = (case.class.clone(), case.name.clone(), run.results.len());
            case.file = file.as_ref().map(RepoPath::to_string);
            case.add_to(&mut run, &RepoPath::root(), |path| match &file {
                Some(file) if file.as_str() == path => Some(file.clone()),
                _ => self.choose(&self.files.at_path(path), report, None),
            });
            let Some(TestResult { id, .. }) = run.results.get_mut(place) else { continue };
            if !self.parsed.contains(&key(id)) {
                match self.by_titles(id, &class, &name) {
                    Some(found) => *id = found,
                    None => open.push(Open { place, class }),
                }
            }
        }
        for index in self.indexes {
            open = self.by_name(index, &mut run.results, open);
        }
        run
    }

    /// The files that a reported case may belong to. In pytest's reports, `file` is where the test is defined, while
    /// the class name shows where it was collected.
    fn files_of(&self, case: &Case) -> Vec<RepoPath> {
        let of_class = self.files.of_class(&case.class);
        let mut at_path = case.file.iter().chain([&case.class]).map(|path| self.files.at_path(path));
        match at_path.find(|files| !files.is_empty()) {
            Some(files) if of_class.is_empty() || files.iter().all(|file| of_class.contains(file)) => files,
            Some(files) if !files.iter().all(is_named_by_class) => files,
            _ => of_class,
        }
    }

    /// If several packages have the file, picks the one with such a test, then the nearest to the report, then the
    /// outermost.
    fn choose(&self, files: &[RepoPath], report: &str, test: Option<&str>) -> Option<RepoPath> {
        if files.len() <= 1 {
            return files.first().cloned();
        }
        let fitness = |file: &RepoPath| {
            let mut tests = self.indexes.iter().flat_map(|index| index.tests_in(file));
            let has_test = tests.any(|parsed| Some(parsed.id.name.as_str()) == test);
            let nearness = file.folder_names().filter(|folder| report.split('/').any(|name| name == *folder)).count();
            let is_outermost = files.iter().all(|other| other.as_str().ends_with(file.as_str()));
            (has_test, nearness, is_outermost)
        };
        let mut rated: Vec<_> = files.iter().map(|file| (fitness(file), file)).collect();
        rated.sort();
        let (best, file) = rated.pop()?;
        rated.last().is_none_or(|(next, _)| *next < best).then(|| file.clone())
    }

    fn by_titles(&self, reported: &TestId, class: &str, name: &str) -> Option<TestId> {
        let file = Some(&reported.file).filter(|file| !file.is_root());
        // A single word without a file is a function's name, which its class identifies better.
        if file.is_none() && !name.contains(' ') && class != name {
            return None;
        }
        let titles = self.titles.get_or_init(|| Titles::new(self.indexes.iter().flat_map(|index| index.tests())));
        let below = |above: &str| titles.find(&format!("{above} {name}"), file);
        below(&reported.groups.join(" ")).or_else(|| below(class)).or_else(|| titles.find(name, file))
    }

    /// Returns the rows that remain unmatched.
    fn by_name(&self, index: &Index, results: &mut [TestResult], open: Vec<Open>) -> Vec<Open> {
        let copy = |open: &Open| TestResult::new(results[open.place].id.clone(), results[open.place].outcome);
        let mut tried = TestRun { results: open.iter().map(copy).collect(), ..TestRun::default() };
        join::to_parsed_tests(&mut tried, index);
        let mut still_open = Vec::new();
        for (open, found) in open.into_iter().zip(tried.results) {
            let reported = &mut results[open.place].id;
            // Reject a different test that only has the same name. If the reported class referred to this file, the row
            // would have matched earlier.
            let is_namesake = reported.file.is_root()
                && is_named_by_class(&found.id.file)
                && !open.class.is_empty()
                && found.id.groups.last() != Some(&open.class);
            if found.line.is_some() && !is_namesake {
                *reported = found.id;
            } else {
                still_open.push(open);
            }
        }
        still_open
    }
}

fn key(id: &TestId) -> Key<'_> {
    (id.file.as_str(), &id.groups, &id.name)
}
