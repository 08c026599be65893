//! The tests that the head should run, based on the base's results. Recovery from a hang or a crash needs this list.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Inputs;
use crate::engine::index::FileRole;
use crate::engine::model::TestId;
use crate::engine::model::test_run::{COVERAGE_THRESHOLD, Outcome};
use crate::engine::runs::{ExpectedTest, SuiteRun, Unit};

/// A test that reaches changed test code, such as a new fixture, may take longer than on the base. Its expected time is
/// raised to at least this, which results in a time limit of one minute.
const SECONDS_WITH_CHANGED_FIXTURES: f64 = 6.0;

/// In the order in which the base ran them, and then the new ones.
pub(super) fn tests(inputs: &Inputs, unit: &Unit, base: &SuiteRun) -> Vec<ExpectedTest> {
    let (old, new) = (inputs.impact.base(), inputs.impact.head());
    let edited: FxHashSet<_> = inputs.impact.files().iter().flat_map(|file| &file.changed).collect();
    let mut tests: Vec<ExpectedTest> = Vec::new();
    let mut places: FxHashMap<TestId, usize> = FxHashMap::default();
    for result in &base.run.results {
        let id = TestId { file: inputs.change.path_on_head(&result.id.file).clone(), ..result.id.definition() };
        let parsed = new.test(&id);
        let is_gone = parsed.is_none() && old.test(&result.id).is_some();
        // Skip deleted tests. Also skip the coverage threshold step, which needs a run of the whole suite.
        if is_gone || (id.is_step() && id.name == COVERAGE_THRESHOLD) {
            continue;
        }
        let place = *places.entry(id.clone()).or_insert_with(|| {
            let native_name = if result.id == id { result.native_name.clone() } else { String::new() };
            tests.push(ExpectedTest { id, native_name, cases: Vec::new(), seconds: None });
            tests.len() - 1
        });
        let test = &mut tests[place];
        test.cases.push(result.id.case.clone());
        if result.outcome != Outcome::Skipped && parsed.is_none_or(|parsed| !edited.contains(&parsed.symbol)) {
            *test.seconds.get_or_insert(0.0) += result.seconds;
        }
    }

    let test_code = inputs.impact.files().iter().filter(|file| file.role == FileRole::Test);
    for (test, _) in inputs.impact.tests_reaching(test_code) {
        if let Some(seconds) = places.get(&test.id).and_then(|&place| tests[place].seconds.as_mut()) {
            *seconds = seconds.max(SECONDS_WITH_CHANGED_FIXTURES);
        }
    }

    // Skip new tests in folders where the base ran no tests. The runner's settings may exclude those folders, and
    // passing their files to it explicitly would override that.
    let mut ignored: FxHashSet<&str> = old.tests().iter().map(|test| test.id.file.folder()).collect();
    for result in &base.run.results {
        ignored.remove(result.id.file.folder());
    }
    let is_new = |id: &TestId| !places.contains_key(id) && old.test(id).is_none();
    let added = new.tests().iter().map(|test| &test.id).filter(|id| unit.runs(&id.file) && is_new(id));
    for id in added.filter(|id| !ignored.contains(id.file.folder())) {
        tests.push(ExpectedTest { id: id.clone(), native_name: String::new(), cases: vec![None], seconds: None });
    }
    tests
}
