//! Runs the guard on one change, and caches the base's results to make that faster.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::history::{self, CiResults};
use super::{Comparison, Context, SettingsSource, WorkflowError};
use crate::engine::guard::ci::{self, CiEvidence, Workflow};
use crate::engine::guard::{
    self, Baseline, GuardReport, Inputs, Mode, Quarantine, Select, Settings, Source, Suspicion, Waiver,
};
use crate::engine::model::history::{History, RunOrigin};
use crate::engine::model::{CommitId, Gap, RepoPath, TestId};
use crate::engine::runs::RunContext;
use crate::engine::tools::executor::Executor;

/// The options for one run of the guard.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub waivers: &'a [Waiver],
    pub mode: Mode<'a>,
    /// Gets the first failures that were reproduced, if other tests are still to run.
    pub on_first_failure: Option<&'a (dyn Fn(&GuardReport) + Sync)>,
}

pub fn run(comparison: &Comparison, executor: &dyn Executor, request: Request) -> Result<GuardReport, WorkflowError> {
    let (context, settings) = (&comparison.context, &comparison.settings);
    if settings.guard.source == Source::Ci {
        return from_ci(comparison, &[], &[], request.waivers);
    }
    let test_files = match settings.guard.select {
        Select::All => None,
        Select::Scan => selected_files(comparison)?,
    };
    let mut gaps = Vec::new();
    let quarantine = quarantine(comparison, &mut gaps)?;
    let fork = comparison.origin.branch.as_deref().filter(|_| comparison.origin.is_fork);
    let inputs = Inputs {
        test_files: test_files.as_ref(),
        mode: Mode { fork, ..request.mode },
        // If this information cannot be loaded, the tests are ranked by the symbol graph alone.
        suspicion: &|| suspicion(comparison).unwrap_or_default(),
        on_first_failure: request.on_first_failure.unwrap_or(&|_| {}),
        ..inputs(comparison, request.waivers, &quarantine)?
    };
    let mut report = guard::run(&run_context(context, &settings.guard, executor), &inputs)?;
    report.gaps.append(&mut gaps);
    report.gaps.extend_from_slice(&comparison.gaps);
    // Only a run of the whole suite shows what the selection would have missed.
    if report.reused_from.is_none() && !request.mode.stops_at_first_failure {
        report.selection = history::or_gap(super::map::selection_record(comparison, &report), &mut report.gaps)?;
    }

    let tests = &report.tests;
    let failing = tests.regressions.iter().chain(&tests.new_failures).map(|test| &test.id);
    let troubled = troubled_history(comparison, failing.chain(tests.flaky.iter().map(|test| &test.id)));
    let troubled = history::or_gap(troubled, &mut report.gaps)?;
    note_known_flakes(&mut report, &troubled);
    let base_branch = context.repository.branch_holding(comparison.change.base);
    let base_origin = RunOrigin { branch: base_branch.or_else(|| Some(comparison.base_name.clone())), is_fork: false };
    // Record reused results like a fork's: they show the state of this commit, but do not count as a run in the tests'
    // history.
    let is_fork = comparison.origin.is_fork || report.reused_from.is_some();
    let head_origin = RunOrigin { is_fork, ..comparison.origin.clone() };
    let recorded = history::record(context, inputs.impact.base(), &report.seen_on_base.0, &base_origin)
        .and_then(|()| history::record(context, inputs.impact.head(), &report.seen_on_head.0, &head_origin));
    history::or_gap(recorded, &mut report.gaps)?;
    Ok(report)
}

/// Computes the verdict from the CI results in history. The caller passes each side's workflows, if known.
pub fn from_ci(
    comparison: &Comparison,
    workflows: &[Workflow],
    base_workflows: &[Workflow],
    waivers: &[Waiver],
) -> Result<GuardReport, WorkflowError> {
    let CiResults { head, base, base_commit } = history::ci_results(comparison)?;
    let results = head.iter().flat_map(|job| &job.run.results);
    let troubled = results.filter(|result| result.outcome.is_failure() || result.passed_on_retry);
    let history = troubled_history(comparison, troubled.map(|result| &result.id))?;
    let reached = comparison.selection()?.tests.iter().map(|test| test.id.file.clone()).collect();
    let evidence = CiEvidence {
        head: &head,
        base: &base,
        base_commit,
        workflows,
        base_workflows,
        reached: &reached,
        history: &history,
        coverage: &history::ci_coverage(comparison)?,
    };
    let mut gaps = Vec::new();
    let quarantine = quarantine(comparison, &mut gaps)?;
    let mut report = ci::judge(&inputs(comparison, waivers, &quarantine)?, &evidence);
    report.gaps.append(&mut gaps);
    report.gaps.extend_from_slice(&comparison.gaps);
    note_known_flakes(&mut report, &history);
    Ok(report)
}

fn inputs<'a>(
    comparison: &'a Comparison,
    waivers: &'a [Waiver],
    quarantine: &'a [Quarantine],
) -> Result<Inputs<'a>, WorkflowError> {
    Ok(Inputs {
        change: &comparison.change,
        impact: comparison.impact()?,
        settings: &comparison.settings.guard,
        protect: &comparison.settings.curator.protect,
        waivers,
        quarantine,
        test_files: None,
        mode: Mode::default(),
        suspicion: &Suspicion::default,
        on_first_failure: &|_| {},
    })
}

/// The tests that people have quarantined by command, and those that the settings list.
fn quarantine(comparison: &Comparison, gaps: &mut Vec<Gap>) -> Result<Vec<Quarantine>, WorkflowError> {
    let stored = history::or_gap(comparison.context.storage.quarantine(), gaps)?;
    let listed = comparison.settings.guard.quarantine.iter().map(|test| Quarantine::of_settings(test));
    Ok(stored.into_iter().chain(listed).collect())
}

fn suspicion(comparison: &Comparison) -> Result<Suspicion, WorkflowError> {
    let selection = comparison.selection()?;
    let selected: FxHashSet<TestId> = selection.tests.iter().map(|test| test.id.clone()).collect();
    let history = history::load_only(&comparison.context, comparison.impact()?.head(), |id| selected.contains(id))?;
    Ok(Suspicion { selected: Some(selected), history })
}

/// Loads the history of the tests that fail or flake on the head. Reads nothing if all passed.
fn troubled_history<'a>(
    comparison: &Comparison,
    tests: impl Iterator<Item = &'a TestId>,
) -> Result<History, WorkflowError> {
    let tests: BTreeSet<TestId> = tests.map(TestId::definition).collect();
    if tests.is_empty() {
        return Ok(History::default());
    }
    history::load_only(&comparison.context, comparison.impact()?.head(), |test| tests.contains(test))
}

fn note_known_flakes(report: &mut GuardReport, history: &History) {
    let is_old = |test: &TestId| report.tests.pre_existing.iter().any(|old| old.id.definition() == *test);
    let known =
        history.tests.iter().filter(|(test, record)| record.has_flaked_on_other_commit(report.head) && !is_old(test));
    report.known_flakes = known.map(|(test, record)| (test.clone(), record.clone())).collect();
}

/// Runs the tools on a base-branch commit and caches the results, so that changes against it need to run only the head.
pub fn baseline(
    context: &Context,
    commit: CommitId,
    branch: &str,
    settings: &SettingsSource,
    executor: &dyn Executor,
) -> Result<Baseline, WorkflowError> {
    let snapshot = context.repository.snapshot(commit)?;
    let (settings, _) = settings.load(&snapshot)?;
    if settings.guard.source == Source::Ci {
        return Ok(Baseline::default());
    }
    let index = context.indexer().index(&snapshot)?;
    let baseline = guard::record_baseline(&run_context(context, &settings.guard, executor), &index)?;
    history::record(context, &index, &baseline.seen.0, &RunOrigin { branch: Some(branch.to_owned()), is_fork: false })?;
    Ok(baseline)
}

pub(super) fn run_context<'a>(context: &'a Context, settings: &Settings, executor: &'a dyn Executor) -> RunContext<'a> {
    RunContext::new(settings.for_runs(), executor, &*context.cache, &*context.progress, &context.cancellation)
}

/// The files of the selected tests, plus the changed test files, which may have lost tests. `None` if all must run.
fn selected_files(comparison: &Comparison) -> Result<Option<BTreeSet<RepoPath>>, WorkflowError> {
    let (impact, selection) = (comparison.impact()?, comparison.selection()?);
    if !selection.is_sufficient() {
        return Ok(None);
    }
    let selected = selection.tests.iter().map(|test| &test.id.file);
    let changed = comparison.change.files.iter().flat_map(|file| file.old_path().into_iter().chain(file.new_path()));
    let has_tests =
        |file: &&RepoPath| [impact.base(), impact.head()].iter().any(|side| !side.tests_in(file).is_empty());
    Ok(Some(selected.chain(changed.filter(has_tests)).cloned().collect()))
}
