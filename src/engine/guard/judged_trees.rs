//! Remembers verdicts by the files of both sides, so that a reworded commit or a merge queue's entry is not run again.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{GuardReport, Inputs, Observed, Sides, Verdict, suspects};
use crate::engine::model::CacheKey;
use crate::engine::model::test_run::TestRun;
use crate::engine::runs::RunContext;
use crate::engine::tools::Tool;

/// Tests may depend on the date, and unpinned dependencies change.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize, Deserialize)]
struct Judged {
    at: Timestamp,
    report: GuardReport,
    on_head: TestRun,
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

/// Judging the same commit again is a request to run it again, so that finds nothing.
pub(super) fn recall(run_context: &RunContext, key: &CacheKey, inputs: &Inputs) -> Option<GuardReport> {
    let Judged { at, mut report, on_head } = run_context.cache().load(key)?;
    if report.head == inputs.change.head || Timestamp::now().duration_since(at) > LIFETIME {
        return None;
    }
    report.reused_from = Some(report.head);
    (report.base, report.head) = (inputs.change.base, inputs.change.head);
    report.seen_on_head = Observed(on_head);
    suspects::name(inputs, &mut report.tests.regressions);
    // The next request for this commit runs it.
    remember_at(run_context, key, &report, at);
    Some(report)
}

pub(super) fn remember(run_context: &RunContext, key: &CacheKey, report: &GuardReport) {
    let is_settled = matches!(report.verdict(), Verdict::Pass | Verdict::Fail)
        && report.doubts.is_empty()
        && report.tests.flaky.is_empty();
    // An unsettled result also replaces an earlier verdict, and has expired from the start.
    remember_at(run_context, key, report, if is_settled { Timestamp::now() } else { Timestamp::UNIX_EPOCH });
}

fn remember_at(run_context: &RunContext, key: &CacheKey, report: &GuardReport, at: Timestamp) {
    let on_head = report.seen_on_head.0.clone();
    run_context.cache().save(key, &Judged { at, report: GuardReport { reused_from: None, ..report.clone() }, on_head });
}
