//! Caches verdicts by the file contents of the base and the head, so that a reworded commit or a merge queue entry does
//! not have to run again.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{GuardReport, Inputs, Observed, Sides, Verdict, suspects};
use crate::engine::model::test_run::TestRun;
use crate::engine::model::{CacheKey, CommitId};
use crate::engine::runs::RunContext;
use crate::engine::tools::Tool;

/// Tests may depend on the date, and unpinned dependencies change.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize, Deserialize)]
struct Judged {
    at: Timestamp,
    report: GuardReport,
    on_head: TestRun,
    /// The other commits that have been given this verdict.
    reused_for: Vec<CommitId>,
}

pub(super) fn key(run_context: &RunContext, inputs: &Inputs) -> Option<CacheKey> {
    let Inputs { change, impact, settings, protect, waivers, quarantine, test_files, mode, .. } = *inputs;
    let repository = impact.head().snapshot().repository();
    let trees = (repository.tree_id(change.base).ok()?, repository.tree_id(change.head).ok()?);
    let base = Sides::base(run_context, inputs);
    let mut tools = Vec::new();
    for unit in run_context.units(impact.head().snapshot()) {
        tools.extend(unit.runner.map(|runner| base.identity(&unit, runner).digest));
        tools.extend(unit.checkers.iter().map(|&checker| base.identity(&unit, checker as &dyn Tool).digest));
    }
    let rules = (format!("{settings:?}"), protect, waivers, quarantine, test_files);
    Some(CacheKey::new("judged-trees", &(trees, tools, rules, mode.fork)))
}

/// Returns the cached verdict, if any. Returns `None` if this commit has already received that verdict, since a second
/// request for the same commit means that the user wants a rerun.
pub(super) fn recall(run_context: &RunContext, key: &CacheKey, inputs: &Inputs) -> Option<GuardReport> {
    let mut judged: Judged = run_context.cache().load(key)?;
    let head = inputs.change.head;
    if judged.report.head == head
        || judged.reused_for.contains(&head)
        || Timestamp::now().duration_since(judged.at) > LIFETIME
    {
        return None;
    }
    judged.reused_for.push(head);
    run_context.cache().save(key, &judged);
    let mut report = judged.report;
    report.reused_from = Some(report.head);
    (report.base, report.head) = (inputs.change.base, head);
    report.seen_on_head = Observed(judged.on_head);
    suspects::name(inputs, &mut report.tests.regressions);
    Some(report)
}

pub(super) fn remember(run_context: &RunContext, key: &CacheKey, report: &GuardReport) {
    let is_reliable = matches!(report.verdict(), Verdict::Pass | Verdict::Fail)
        && report.doubts.is_empty()
        && report.tests.flaky.is_empty();
    // An unreliable result is saved as already expired, so that it replaces any earlier verdict and is never reused.
    let at = if is_reliable { Timestamp::now() } else { Timestamp::UNIX_EPOCH };
    let on_head = report.seen_on_head.0.clone();
    run_context.cache().save(key, &Judged { at, report: report.clone(), on_head, reused_for: Vec::new() });
}
