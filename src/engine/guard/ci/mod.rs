//! Computes the verdict from the results of the repository's own CI. Nothing is run, so no failure is reproduced.

mod absence;
mod classes;
mod lines;
mod side;
mod workflows;

use rustc_hash::FxHashSet;

use self::side::Merged;
use super::builder::ReportBuilder;
use super::{Counts, GuardReport, Inputs, coverage, suspects};
use crate::engine::history::{JobResults, ReportedCoverage};
use crate::engine::model::history::History;
use crate::engine::model::{CommitId, RepoPath};
use crate::engine::runs::{self, Pair, Side};
use crate::engine::wording::{CiGap, SourceGap};

/// CI's results for the base and the head.
pub struct CiEvidence<'a> {
    pub head: &'a [JobResults],
    /// Each job's results, from the nearest commit that has them.
    pub base: &'a [JobResults],
    /// The commit that CI merged the head with, or else the merge base.
    pub base_commit: CommitId,
    /// The head's workflows. Empty if the results were imported by hand.
    pub workflows: &'a [Workflow],
    /// Those that ran on `base_commit`.
    pub base_workflows: &'a [Workflow],
    /// The test files that the change can reach.
    pub reached: &'a FxHashSet<RepoPath>,
    /// Covers at least the tests that fail on the head.
    pub history: &'a History,
    /// What CI's coverage tools reported for the head.
    pub coverage: &'a [ReportedCoverage],
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Workflow {
    /// The workflow's path, which is also the job name of its results.
    pub job: String,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    /// It had not finished by the deadline.
    Unfinished,
}

pub fn judge(inputs: &Inputs, ci: &CiEvidence) -> GuardReport {
    let (impact, mut builder) = (inputs.impact, ReportBuilder::new(inputs.change));
    let (base, head) = (Merged::new(ci.base, impact.base()), Merged::new(ci.head, impact.head()));
    let sides = [Side { index: impact.base(), run: &base.run }, Side { index: impact.head(), run: &head.run }];
    let mut pairs = runs::pair_where(sides[0], sides[1], inputs.change, &|_| true);
    // Ignore tests that exist in the baseline's commit but were never on the change's branch.
    let is_foreign = |pair: &Pair| {
        let only_on_base = pair.base.as_ref().filter(|_| pair.head.is_none());
        only_on_base.is_some_and(|test| base.is_joined(&test.id) && impact.base().test(&test.id).is_none())
    };
    pairs.retain(|pair| !is_foreign(pair));

    note_sources(ci, &mut builder);
    let is_whole = absence::explain(inputs, ci, [&base, &head], &mut pairs, &mut builder);
    classes::sort(inputs, ci.history, [&base, &head], &pairs, &mut builder);
    builder.note_outcomes(&pairs);
    let (before, after) = (base.counts(), head.counts());
    note_health(ci, [before, after], is_whole, &mut builder);
    if is_whole {
        workflows::note_unexplained_failures(ci, &mut builder);
    }
    builder.add_gap(CiGap::TypesAndLintLeftToCi);
    coverage::summarise(impact, &|_| false, &mut builder);

    let tests = &mut builder.report.tests;
    (tests.before, tests.after, tests.tools) = (before, after, vec!["CI".into()]);
    lines::summarise(inputs, ci, &mut builder);

    let mut report = GuardReport { base: ci.base_commit, is_from_ci: true, ..builder.report };
    suspects::name(inputs, &mut report.tests.regressions);
    report.tests.waive(inputs.waivers);
    report
}

fn note_sources(ci: &CiEvidence, builder: &mut ReportBuilder) {
    for workflow in ci.workflows.iter().filter(|workflow| workflow.ending == Ending::Unfinished) {
        builder.add_doubt(CiGap::Unfinished { job: &workflow.job });
    }
    if ci.head.is_empty() && (ci.workflows.is_empty() || ci.base.is_empty()) {
        builder.add_doubt(CiGap::NoResults);
    }
    ci.head.iter().flat_map(|job| &job.gaps).for_each(|gap| builder.add_doubt(gap.clone()));
    for gap in ci.base.iter().flat_map(|job| &job.gaps) {
        builder.add_gap(SourceGap::OnBase { gap });
    }
    for JobResults { info, .. } in ci.base.iter().filter(|job| job.info.commit != ci.base_commit) {
        builder.add_gap(CiGap::OlderBaseline { job: &info.job, base: ci.base_commit, ancestor: info.commit });
    }
}

fn note_health(ci: &CiEvidence, [before, after]: [Counts; 2], is_whole: bool, builder: &mut ReportBuilder) {
    if ci.head.is_empty() {
        return;
    }
    if before.ran() > 0 && after.ran() == 0 {
        builder.report.tests.silenced.extend(is_whole.then(RepoPath::root));
    } else if ci.base.iter().chain(ci.head).all(is_dead) {
        builder.add_doubt(CiGap::SuiteCannotRun { has_run: after.ran() > 0 });
    } else if before.ran() == 0 {
        builder.add_gap(CiGap::NoBaseline);
    }
}

fn is_dead(job: &JobResults) -> bool {
    Counts::of(job.run.results.iter().map(|result| result.outcome), 0.0).is_dead()
}
