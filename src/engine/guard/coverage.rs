//! Which tests reach the changed code, by the symbol graph.

use rustc_hash::FxHashSet;

use super::FileSummary;
use super::builder::ReportBuilder;
use crate::engine::index::{FileImpact, FileRole, Impact, SymbolId, Test};
use crate::engine::model::test_run::Outcome;
use crate::engine::model::{Location, RepoPath, TestId};
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::wording::GuardGap;

/// Each file or function costs one graph traversal, so files beyond this number are not summarised.
const MAX_FILES: usize = 300;
const MAX_FUNCTIONS: usize = 300;

/// `should_report` says whether a runner is expected to give results for a test file.
pub(super) fn summarise(impact: &Impact, should_report: &dyn Fn(&RepoPath) -> bool, builder: &mut ReportBuilder) {
    let head = impact.head();
    let mut walks_left = MAX_FUNCTIONS;
    let files: Vec<_> =
        impact.files().iter().filter_map(|file| Some((file, head.file(file.change.new_path()?.as_str())?))).collect();
    if files.len() > MAX_FILES {
        builder.add_gap(GuardGap::ManyFiles { count: files.len(), most: MAX_FILES });
    }
    for (file, id) in files.into_iter().take(MAX_FILES) {
        let tests = impact.tests_reaching([file]).into_iter().map(|(test, _)| test.id.clone()).collect();
        let is_read = head.language(id).is_some() && head.unreadable(id).is_none();
        let summary = FileSummary {
            path: file.path().clone(),
            parses: is_read.then(|| head.facts(id).syntax_error.is_none()),
            tests,
            lint_findings: builder.lint_findings.get(file.path()).copied(),
            untested: untested(impact, file, &mut walks_left),
        };
        builder.report.files.push(summary);
    }

    let sources = impact.files().iter().filter(|file| file.role == FileRole::Source);
    let reaching: Vec<&Test> = impact.tests_reaching(sources).into_iter().map(|(test, _)| test).collect();
    note_unrun(&reaching, should_report, builder);
    let already_failing: FxHashSet<TestId> =
        builder.report.tests.pre_existing.iter().map(|test| test.id.definition()).collect();
    let passes = |test: &&Test| builder.outcomes.get(&test.id) == Some(&Outcome::Passed);
    if !reaching.iter().any(passes)
        && reaching.iter().any(|test| already_failing.contains(&test.id))
        && builder.report.tests.regressions.is_empty()
    {
        builder.report.is_reached_only_by_failing_tests = true;
        builder.add_gap(GuardGap::OnlyFailingTests);
    }
}

/// The changed functions of production code that no test reaches.
fn untested(impact: &Impact, file: &FileImpact, walks_left: &mut usize) -> Vec<(String, Location)> {
    let head = impact.head();
    let is_function = |id: &SymbolId| matches!(head.symbol(*id).kind, SymbolKind::Function | SymbolKind::Method);
    let functions: Vec<SymbolId> = file.changed.iter().copied().filter(is_function).take(*walks_left).collect();
    if file.role != FileRole::Source {
        return Vec::new();
    }
    *walks_left -= functions.len();
    let unreached = functions.into_iter().filter(|id| head.tests_reaching([*id]).is_empty());
    unreached.map(|id| (head.name(id), head.location(id))).collect()
}

/// Reports tests that reach the change but that no runner ran, such as those under a build tag or in an ignored folder.
fn note_unrun(reaching: &[&Test], should_report: &dyn Fn(&RepoPath) -> bool, builder: &mut ReportBuilder) {
    if builder.outcomes.is_empty() || !builder.report.doubts.is_empty() {
        return;
    }
    let run: FxHashSet<&RepoPath> = builder.outcomes.keys().map(|id| &id.file).collect();
    let names: FxHashSet<&str> = builder.outcomes.keys().map(|id| id.name.as_str()).collect();
    let expected = reaching.iter().filter(|test| should_report(&test.id.file));
    let (in_run_files, in_other_files): (Vec<&Test>, Vec<&Test>) =
        expected.partition(|test| run.contains(&test.id.file));
    let has_fixed_name = |test: &&Test| !test.skipped && !test.open_title && !test.is_stand_in();
    let unreported =
        in_run_files.into_iter().filter(has_fixed_name).filter(|test| !names.contains(test.id.name.as_str()));
    let unreported: Vec<&Test> = unreported.collect();

    let mut files: Vec<&RepoPath> = in_other_files.iter().map(|test| &test.id.file).collect();
    files.dedup();
    if let Some(first) = files.first() {
        builder.add_gap(GuardGap::FilesNotCollected { first, count: files.len() });
    }
    if let Some(first) = unreported.first() {
        builder.add_gap(GuardGap::TestsNotReported { first: &first.id, count: unreported.len() });
    }
}
