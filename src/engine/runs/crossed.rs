//! Runs one commit's tests on another commit's code.

use std::collections::BTreeMap;
use std::time::Duration;

use super::suite_run::{Definitions, load_failure_over};
use super::{Checkout, Instance, RunError, Unit, Watched};
use crate::engine::index::{FileRole, Impact, Index};
use crate::engine::model::test_run::{Failure, Outcome, TestRun};
use crate::engine::model::{RepoPath, TestId, decode_text};
use crate::engine::syntax::extract;
use crate::engine::syntax::graft::{Helpers, Version, graft};
use crate::engine::tools::{Chosen, Package, RunMode};

/// Each test that is put into a source file costs one parse of that file.
const MAX_GRAFTS: usize = 100;

pub struct CrossedRun<'a> {
    /// The checkout whose code is tested. `unit` belongs to this checkout.
    pub checkout: &'a Checkout<'a>,
    pub unit: &'a Unit<'a>,
    /// The commit that the tests come from.
    pub tests_from: &'a Index,
    /// The change between the two commits, in either direction.
    pub impact: &'a Impact,
    pub stall_limit: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CrossedResult {
    Passed,
    Failed(Failure),
    /// The test's file or package does not load or compile against the other commit's code.
    Unloaded(Failure),
    NotRun,
}

/// Content, or `None` for no file.
type Files = BTreeMap<RepoPath, Option<Vec<u8>>>;

impl CrossedRun<'_> {
    /// One result for each test. The checkout's files are restored afterwards.
    pub fn run(&self, tests: &[&Instance]) -> Result<Vec<CrossedResult>, RunError> {
        let nothing = || vec![CrossedResult::NotRun; tests.len()];
        let Some(runner) = self.unit.runner else { return Ok(nothing()) };
        // Installs and builds are cached, so they must not see the other commit's files.
        self.checkout.build_for(self.unit)?;
        if self.checkout.environment(self.unit)?.is_err() {
            return Ok(nothing());
        }
        let mut files = self.test_files();
        self.graft_into_sources(tests, &mut files);
        for (path, content) in &files {
            self.checkout.write(path, content.as_deref())?;
        }
        let mut unit = self.unit.clone();
        unit.package = Package { snapshot: self.tests_from.snapshot().clone(), ..unit.package };
        let selectors: Vec<_> = tests.iter().map(|test| test.selector()).collect();
        let chosen: Vec<Chosen> = selectors.iter().map(|(id, native_name)| Chosen { id, native_name }).collect();
        let mode = RunMode { stall_limit: Some(self.stall_limit), ..RunMode::default() };
        let watched = self.checkout.run_tests_of(self.tests_from, &unit, runner, Some(&chosen), mode);
        for path in files.keys() {
            self.checkout.write(path, content_of(self.checkout.index(), path).as_deref())?;
        }
        Ok(results(tests, watched?))
    }

    /// The other commit's version of each changed test file, helper and piece of test data.
    fn test_files(&self) -> Files {
        let changed = self.impact.files().iter().filter(|file| file.role == FileRole::Test);
        let paths = changed.flat_map(|file| file.change.old_path().into_iter().chain(file.change.new_path()));
        paths.map(|path| (path.clone(), content_of(self.tests_from, path))).collect()
    }

    /// A test that shares its file with production code is put into this commit's version of the file.
    fn graft_into_sources(&self, tests: &[&Instance], files: &mut Files) {
        let is_changed_source =
            |path: &RepoPath| self.impact.files().iter().any(|file| file.role != FileRole::Test && file.path() == path);
        let mut ids: Vec<TestId> =
            tests.iter().filter(|test| is_changed_source(&test.id.file)).map(|test| test.id.definition()).collect();
        ids.dedup();
        for id in ids.iter().take(MAX_GRAFTS) {
            let old = files.get(&id.file).cloned().unwrap_or_else(|| content_of(self.checkout.index(), &id.file));
            if let Some(grafted) = old.and_then(|old| self.graft_into(&decode_text(&old), id)) {
                files.insert(id.file.clone(), Some(grafted.into_bytes()));
            }
        }
    }

    fn graft_into(&self, old: &str, id: &TestId) -> Option<String> {
        let (index, symbol) = (self.tests_from, self.tests_from.test(id)?.symbol);
        let facts = extract(index.grammar(symbol.file)?, old, index.limits()).ok()?;
        let new = Version { text: &index.source_text(symbol.file).ok()?, facts: index.facts(symbol.file) };
        graft(new, symbol.symbol, Version { text: old, facts: &facts }, Helpers::Missing)
    }
}

fn content_of(index: &Index, path: &RepoPath) -> Option<Vec<u8>> {
    index.snapshot().read(path.as_str()).ok()?
}

/// A test that hung or crashed has no result, since nothing shows that it would do so again.
fn results(tests: &[&Instance], watched: Watched) -> Vec<CrossedResult> {
    let run = match watched.interruption {
        Some(interruption) => TestRun { results: interruption.finished, ..TestRun::default() },
        None => watched.result.map(|suite| suite.run).unwrap_or_default(),
    };
    let definitions = Definitions::of(&run);
    let result_of = |test: &&Instance| match definitions.result_of(test) {
        Some(result) if result.outcome == Outcome::Passed => CrossedResult::Passed,
        Some(result) if result.outcome.is_failure() => {
            CrossedResult::Failed(result.failure.clone().unwrap_or_default())
        }
        Some(_) => CrossedResult::NotRun,
        None => load_failure_over(&run, &test.id.file)
            .map_or(CrossedResult::NotRun, |unloaded| CrossedResult::Unloaded(unloaded.failure.clone())),
    };
    tests.iter().map(result_of).collect()
}
