//! Runs the added and edited tests on the base, to see whether they depend on the change.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Sides;
use super::builder::ReportBuilder;
use super::package_pair::PackagePair;
use super::suite::SuiteResult;
use crate::engine::index::{FileImpact, FileRole, Impact};
use crate::engine::model::TestId;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::{
    Checkout, CrossedResult, CrossedRun, Instance, MAX_CHOSEN, Pair, Rerun, Rerunner, RunError, Scope,
};

/// Runs the added and edited tests on the base. `base` must be a separate checkout: code from the change must never run
/// in the base checkout whose results are cached for all changes.
pub(super) fn try_on_base(
    sides: &Sides,
    base: &Checkout,
    suites: &[(&PackagePair, SuiteResult)],
    builder: &mut ReportBuilder,
) -> Result<(), RunError> {
    let impact = sides.inputs.impact;
    let tests = &mut builder.report.tests;
    let changes_code = impact.files().iter().any(|file| changes_code(impact, file));
    let is_any_known_to_fail = !tests.rewritten.is_empty() || !tests.use_old_names.is_empty();
    let tries_edited = changes_code && !is_any_known_to_fail;
    let is_wanted = |pair: &&Pair| {
        let test = pair.latest();
        pair.outcomes().1 == Some(Outcome::Passed)
            && !test.id.is_step()
            && (pair.base.is_none() || tries_edited && sides.is_edited(&test.id))
    };
    let mut fails: FxHashMap<&TestId, Option<bool>> = FxHashMap::default();
    for (package, suite) in suites {
        let wanted: Vec<&Instance> = suite.pairs.iter().filter(is_wanted).map(Pair::latest).collect();
        let results = match &package.base {
            _ if !changes_code => vec![CrossedResult::Passed; wanted.len()],
            Some(unit) if !wanted.is_empty() && unit.runner.is_some_and(|runner| !runner.is_opaque()) => {
                let stall_limit = suite.stall_limit();
                let on_base = CrossedRun { checkout: base, unit, tests_from: impact.head(), impact, stall_limit };
                on_base.run(&wanted[..wanted.len().min(MAX_CHOSEN)])?
            }
            _ => Vec::new(),
        };
        let has_failed = |place: usize| match results.get(place)? {
            CrossedResult::Passed => Some(false),
            CrossedResult::Failed(_) => Some(true),
            CrossedResult::Unloaded(_) | CrossedResult::NotRun => None,
        };
        // Count a failure on the base only if the test passes alone on the head. A test that depends on the rest of its
        // suite would fail alone with any code.
        let mut on_head = Vec::new();
        if results.iter().any(|result| matches!(result, CrossedResult::Failed(_))) {
            let head = Rerunner { checkout: &sides.head, unit: package.head.as_ref(), stopped: &[], isolates: false };
            on_head = head.outcomes(&wanted[..results.len()], Scope::Alone)?.unwrap_or_default();
        }
        let has_failed =
            |place| has_failed(place).filter(|fails| !fails || on_head.get(place) == Some(&Some(Outcome::Passed)));
        fails.extend(wanted.iter().enumerate().map(|(place, test)| (&test.id, has_failed(place))));
    }
    tests.added.iter_mut().for_each(|test| test.fails_on_base = fails.get(&test.id).copied().flatten());
    tests.none_needs_the_change =
        changes_code && !is_any_known_to_fail && !fails.is_empty() && fails.values().all(|fails| *fails == Some(false));
    Ok(())
}

/// Whether the file's change may affect what a test sees, other than by editing tests.
fn changes_code(impact: &Impact, file: &FileImpact) -> bool {
    match file.role {
        FileRole::Test | FileRole::Docs => false,
        FileRole::Source => {
            file.changed.iter().any(|&id| !impact.head().serves_tests(id))
                || file.removed.iter().any(|&id| !impact.base().serves_tests(id))
        }
        FileRole::Dependencies | FileRole::Tooling | FileRole::Data => true,
    }
}

pub(super) fn edited_tests(impact: &Impact) -> FxHashSet<&TestId> {
    let changed: FxHashSet<_> = impact.files().iter().flat_map(|file| &file.changed).collect();
    impact.head().tests().iter().filter(|test| changed.contains(&test.symbol)).map(|test| &test.id).collect()
}
