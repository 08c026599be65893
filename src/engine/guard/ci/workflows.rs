//! Detects workflows that fail although their tests pass: from an error after the last test, a coverage gate, or
//! another step.

use rustc_hash::FxHashSet;

use super::{CiEvidence, Ending};
use crate::engine::guard::builder::ReportBuilder;
use crate::engine::history::JobResults;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::wording::CiGap;

#[derive(PartialEq, Eq, Hash)]
enum Failure<'a> {
    Test(&'a TestId),
    Unloaded(&'a RepoPath),
}

pub(super) fn note_unexplained_failures(ci: &CiEvidence, builder: &mut ReportBuilder) {
    for job in ci.workflows.iter().filter(|workflow| workflow.ending == Ending::Failed).map(|workflow| &workflow.job) {
        let ended_on_base = |ending| ci.base_workflows.iter().any(|other| other.job == *job && other.ending == ending);
        let has_passed_on_base = ended_on_base(Ending::Succeeded);
        let mut explanations = failures(ci.head, job);
        if has_passed_on_base {
            // The workflow succeeded on the base despite these failures, so they cannot explain why it failed on the
            // head.
            let tolerated = failures(ci.base, job);
            explanations.retain(|failure| !tolerated.contains(failure));
        }
        if !explanations.is_empty() {
            continue;
        }
        if has_passed_on_base {
            builder.add_doubt(CiGap::WorkflowFailed { job, passed_on_base: Some(true) });
        } else if ended_on_base(Ending::Failed) {
            builder.add_gap(CiGap::WorkflowFailed { job, passed_on_base: Some(false) });
        } else {
            builder.add_doubt(CiGap::WorkflowFailed { job, passed_on_base: None });
        }
    }
}

fn failures<'a>(side: &'a [JobResults], job: &str) -> FxHashSet<Failure<'a>> {
    let mut failures = FxHashSet::default();
    for JobResults { run, .. } in side.iter().filter(|part| part.info.job == job) {
        let failed = run.results.iter().filter(|result| result.outcome.is_failure());
        failures.extend(failed.map(|result| Failure::Test(&result.id)));
        failures.extend(run.load_failures.iter().map(|unloaded| Failure::Unloaded(&unloaded.scope)));
    }
    failures
}
