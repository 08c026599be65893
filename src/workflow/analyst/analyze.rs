//! Finds every regression between two commits with the guard, the graph and the benchmarks, and explains each.

use super::{Effort, Investigators, Register, test_failure};
use crate::engine::analyst::symptoms::ScannerError;
use crate::engine::analyst::{Analysis, HeadContext, PassRate, RegressionFinder, TestFailure};
use crate::engine::guard::{Counts, GuardReport};
use crate::engine::model::GapKind;
use crate::engine::requirements::Trace;
use crate::engine::tools::executor::Executor;
use crate::engine::wording::AnalystGap;
use crate::workflow::{Comparison, WorkflowError, guard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Range,
    /// The head is the default branch's tip, so the register entries that it fixes are also closed.
    DefaultBranch,
    /// Like `DefaultBranch`, but started by a push. Only tests are checked, since endpoints are usually removed on
    /// purpose and benchmarks are costly.
    Push,
}

pub fn analyze(
    comparison: &Comparison,
    executor: &dyn Executor,
    mut register: Register,
    trigger: Trigger,
    effort: Effort,
) -> Result<Analysis, WorkflowError> {
    let Comparison { context, settings, change, .. } = comparison;
    let investigators = Investigators::new(context, settings, executor, effort);
    let impact = comparison.impact()?;
    let index = impact.head();
    let guarded = investigators.schedule.resume(&"guard", || guard::run(comparison, executor, Default::default()))?;
    let trace = Trace::new(index, settings.scope.conventions());
    let earlier = register.entries_of(&context.repository, change.head);
    let head_context =
        HeadContext { index, traced: trace.tests(), protect: &settings.curator.protect, register: &earlier };

    let mut gaps = guarded.gaps.clone();
    let is_asked = trigger != Trigger::Push;
    let metrics = if is_asked { investigators.measure(change.base, change.head, &mut gaps)? } else { Vec::new() };
    let is_incomplete = !guarded.doubts.is_empty() || gaps.iter().any(|gap| gap.kind == GapKind::BenchmarkFailed);
    let investigator = investigators.for_tests();
    let mut finder = RegressionFinder::new(&investigator, &head_context, change.base, change.head);
    if change.base != change.head {
        let regressed: Vec<_> = guarded.tests.regressions.iter().map(test_failure).collect();
        finder.add_regressed_tests(&regressed)?;
        finder.add_unconfirmed_tests(&unconfirmed_failures(&guarded))?;
    }
    if change.base != change.head && is_asked {
        finder.add_removed_endpoints(impact.endpoints())?;
        finder.add_contract_changes(&impact.contract_changes().0)?;
        // Only the lint commands of the settings count as scanners. A detected linter is left to the guard.
        if settings.guard.lint.is_some() {
            let errors =
                guarded.lint.errors().map(|error| ScannerError::new(error.tool.clone(), error.finding.clone()));
            finder.add_scanner_errors(errors.collect())?;
        }
        finder.add_metrics(&investigators.for_benchmarks(), &metrics)?;
    }
    let (mut regressions, unconfirmed) = finder.finish();
    gaps.extend(unconfirmed);

    let time = jiff::Timestamp::now().as_second();
    let mut entries = if trigger != Trigger::Range { register.close_fixed(&investigators, index)? } else { Vec::new() };
    for regression in &mut regressions {
        let entry = register.enter(context, regression, time)?;
        regression.id.clone_from(&entry.id);
        gaps.extend(regression.bisection.gaps.iter().map(|gap| AnalystGap::InRegression { id: &entry.id, gap }.into()));
        entries.push(entry);
    }
    gaps.append(&mut register.gaps);
    let rate = |counts: Counts| PassRate { passed: counts.passed, failed: counts.failed };
    let folder = context.repository.work_dir().and_then(|folder| folder.file_name());
    Ok(Analysis {
        project: folder.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default(),
        time,
        base_name: comparison.base_name.clone(),
        base: change.base,
        head: change.head,
        regressions,
        metrics,
        pass_rates: [rate(guarded.tests.before), rate(guarded.tests.after)],
        entries,
        is_incomplete,
        gaps,
    })
}

/// The new tests that fail, and the tests that are flaky only on the head.
fn unconfirmed_failures(guarded: &GuardReport) -> Vec<TestFailure> {
    let mut failures: Vec<TestFailure> = guarded.tests.new_failures.iter().map(test_failure).collect();
    for test in guarded.tests.flaky.iter().filter(|test| test.is_only_on_head) {
        failures.push(TestFailure {
            id: test.id.clone(),
            line: test.line,
            message: String::new(),
            fails_to_load: false,
            needs_suite: false,
            suspect: None,
        });
    }
    failures
}
