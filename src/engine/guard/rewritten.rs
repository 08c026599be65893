//! Runs the base's version of each edited or deleted test on the head, to find behaviour that the change alters.

use rustc_hash::FxHashSet;

use super::builder::ReportBuilder;
use super::package_pair::PackagePair;
use super::suite::SuiteResult;
use super::{RewrittenTest, Sides};
use crate::engine::index::{FileImpact, FileRole, Impact, SymbolId, protective_label};
use crate::engine::model::test_run::{Failure, Outcome};
use crate::engine::model::words::identifiers;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::runs::{CrossedResult, CrossedRun, Instance, MAX_CHOSEN, Pair, Rerun, Rerunner, RunError, Scope};
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::tools::is_unknown_name;
use crate::engine::wording::EvidenceGap;

pub(super) fn find(
    sides: &Sides,
    package: &PackagePair,
    suite: &SuiteResult,
    builder: &mut ReportBuilder,
) -> Result<(), RunError> {
    let (impact, Some(unit)) = (sides.inputs.impact, &package.head) else { return Ok(()) };
    let edited = edited_with_their_code(impact);
    let is_candidate = |pair: &&Pair| {
        let old = pair.base.as_ref().filter(|old| old.outcome == Outcome::Passed && !old.passed_on_retry);
        old.is_some_and(|old| old.id.enclosing_definitions().any(|definition| edited.contains(&definition)))
            && !pair.outcomes().1.is_some_and(Outcome::is_failure)
    };
    let mut pairs: Vec<&Pair> = suite.pairs.iter().filter(is_candidate).collect();
    let mut untried = pairs.len().saturating_sub(MAX_CHOSEN);
    pairs.sort_by_key(|pair| sides.inputs.change.file(&pair.latest().id.file).is_none());
    pairs.truncate(MAX_CHOSEN);
    if pairs.is_empty() {
        return Ok(());
    }
    let stall_limit = suite.stall_limit();
    let on_head = CrossedRun { checkout: &sides.head, unit, tests_from: impact.base(), impact, stall_limit };
    let mut failing: Vec<(&Pair, Failure)> = Vec::new();
    for (pair, result) in pairs.iter().zip(on_head.run(&old_tests(pairs.iter().copied()))?) {
        match result {
            CrossedResult::Passed => {}
            CrossedResult::NotRun => untried += 1,
            CrossedResult::Failed(failure) | CrossedResult::Unloaded(failure)
                if uses_old_name(impact, pair, &failure) =>
            {
                builder.report.tests.use_old_names.push(pair.latest().id.clone());
            }
            CrossedResult::Unloaded(failure) if imports_moved_module(impact, &failure) => {
                builder.report.tests.use_old_names.push(pair.latest().id.clone());
            }
            CrossedResult::Unloaded(_) if pair.head.is_some() => untried += 1,
            CrossedResult::Failed(failure) | CrossedResult::Unloaded(failure) => failing.push((pair, failure)),
        }
    }
    if untried > 0 {
        builder.add_gap(EvidenceGap::OldTestsNotRun { count: untried });
    }
    if failing.is_empty() {
        return Ok(());
    }
    // Confirm each failure: the old test must pass alone on the base, and fail again on the head. Otherwise it may be
    // flaky or depend on the rest of its suite, which says nothing about the change.
    let tests = old_tests(failing.iter().map(|(pair, _)| *pair));
    let base = Rerunner { checkout: &sides.base, unit: package.base.as_ref(), stopped: &[], isolates: false };
    let on_base = base.outcomes(&tests, Scope::Alone)?.unwrap_or_default();
    for (((pair, failure), again), on_base) in failing.into_iter().zip(on_head.run(&tests)?).zip(on_base) {
        if on_base == Some(Outcome::Passed) && matches!(again, CrossedResult::Failed(_) | CrossedResult::Unloaded(_)) {
            builder.report.tests.rewritten.push(rewritten(sides, pair, failure));
        }
    }
    Ok(())
}

fn old_tests<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Vec<&'a Instance> {
    pairs.filter_map(|pair| pair.base.as_ref()).collect()
}

fn rewritten(sides: &Sides, pair: &Pair, failure: Failure) -> RewrittenTest {
    let (inputs, test) = (sides.inputs, pair.latest());
    RewrittenTest {
        id: test.id.clone(),
        line: test.line,
        message: failure.message,
        is_lost: matches!(pair.outcomes().1, None | Some(Outcome::Skipped)),
        label: pair.base.as_ref().and_then(|old| protective_label(inputs.impact.base(), &old.id, inputs.protect)),
        waiver: None,
    }
}

/// The base's tests whose own code, helpers or data changed, and that reach changed production code.
fn edited_with_their_code(impact: &Impact) -> FxHashSet<TestId> {
    let base = impact.base();
    let replaced = impact.files().iter().flat_map(|file| file.replaced.iter().copied());
    let (of_tests, of_code): (Vec<SymbolId>, Vec<SymbolId>) = replaced.partition(|&id| base.serves_tests(id));
    let is_data = |file: &&FileImpact| {
        let old = file.change.old_path().and_then(|path| base.file(path.as_str()));
        file.role == FileRole::Test && old.is_some_and(|old| base.language(old).is_none())
    };
    let data: Vec<&FileImpact> = impact.files().iter().filter(is_data).collect();
    if of_tests.is_empty() && data.is_empty() {
        return FxHashSet::default();
    }
    let head = impact.head();
    let code = impact.files().iter().filter(|file| matches!(file.role, FileRole::Source | FileRole::Data));
    let on_head = code.flat_map(|file| file.changed.iter().chain(&file.readers)).filter(|&&id| !head.serves_tests(id));
    let reaching = base.tests_reaching(of_code).into_iter().chain(head.tests_reaching(on_head.copied()));
    let requesting = impact.endpoints().iter().flat_map(|endpoint| impact.tests_of(endpoint));
    let mut reaching: FxHashSet<TestId> =
        reaching.map(|(test, _)| test).chain(requesting).map(|test| test.id.clone()).collect();

    let mut edited: FxHashSet<&TestId> = base.tests_reaching(of_tests).into_iter().map(|(test, _)| &test.id).collect();
    for file in data {
        // A data file that is not a snapshot may be found by listing a folder, so assume that any test reads it.
        let of_snapshot = base.tests().iter().map(|test| &test.id).filter(|id| is_snapshot_of(file.path(), &id.file));
        let of_snapshot: Vec<&TestId> = of_snapshot.collect();
        if of_snapshot.is_empty() {
            return reaching;
        }
        edited.extend(of_snapshot);
    }
    reaching.retain(|id| edited.contains(id));
    reaching
}

/// Whether the data is named after the test file, as in `fare.test.js.snap`, or lies in a folder of that name beside it,
/// as in `test_fare/expected.txt`.
fn is_snapshot_of(data: &RepoPath, test_file: &RepoPath) -> bool {
    let own_folder = test_file.as_str().rsplit_once('.').map_or(test_file.as_str(), |(stem, _)| stem);
    data.file_name().starts_with(test_file.file_name()) || data.is_under(own_folder)
}

/// Whether the base's version of a test failed on a name that the change removed, while the head's version of that test
/// passes.
fn uses_old_name(impact: &Impact, pair: &Pair, failure: &Failure) -> bool {
    let base = impact.base();
    // A compiler may give the name on a line of its own.
    let is_unresolved = failure.message.lines().any(is_unknown_name);
    let mentioned: FxHashSet<&str> = identifiers(&failure.message).filter(|_| is_unresolved).collect();
    let is_mentioned = |file: &FileImpact| {
        let old_module = file.change.old_path().filter(|_| file.change.is_renamed() || file.change.new.is_none());
        let is_definition = |id: &&SymbolId| !base.serves_tests(**id) && base.symbol(**id).kind != SymbolKind::Import;
        let removed = file.removed.iter().filter(is_definition).filter(|_| !file.change.is_renamed());
        let mut names =
            removed.map(|id| base.facts(id.file).label(id.symbol)).chain(old_module.map(|path| path.stem()));
        file.role == FileRole::Source && names.any(|name| mentioned.contains(name))
    };
    pair.outcomes().1 == Some(Outcome::Passed) && impact.files().iter().any(is_mentioned)
}

/// Whether a test file does not load because a module that it imports has moved.
fn imports_moved_module(impact: &Impact, failure: &Failure) -> bool {
    let mentioned: FxHashSet<&str> = identifiers(&failure.message).collect();
    let is_mentioned = |file: &FileImpact| {
        let Some(old) = file.change.old_path().filter(|_| file.change.is_renamed()) else { return false };
        let folder = Some(old.parent()).filter(|folder| impact.head().snapshot().under(folder.as_str()).is_empty());
        let names_it = mentioned.contains(old.stem()) || folder.is_some_and(|it| mentioned.contains(it.file_name()));
        file.role == FileRole::Source && names_it
    };
    failure.message.lines().any(is_unknown_name) && impact.files().iter().any(is_mentioned)
}
