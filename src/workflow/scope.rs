//! The scope of a pull request or a release.

use super::{Comparison, WorkflowError, history};
use crate::engine::model::TestId;
use crate::engine::model::test_run::Outcome;
use crate::engine::scope::{self, CommitRange, Evidence, ScopeReport};

/// The information about a change that is not in its commits.
#[derive(Clone, Debug, Default)]
pub struct Inputs<'a> {
    /// The title and text of the pull request or the release.
    pub description: &'a str,
    pub evidence: Evidence,
    /// The tests that the guard saw fail on the head. History is not enough: it lacks cached runs, and runs in which
    /// nothing passed.
    pub failing: Vec<TestId>,
    /// The tests whose failures were accepted, and so do not block.
    pub waived: Vec<TestId>,
}

pub fn run(comparison: &Comparison, inputs: &Inputs) -> Result<ScopeReport, WorkflowError> {
    let Comparison { context, change, .. } = comparison;
    let impact = comparison.impact()?;
    context.progress.step("Tracing requirements", None);
    // Start from the base's tip, so that commits merged in from the base do not count as part of the change.
    let commits = context.repository.commits(Some(comparison.base_tip), change.head)?;
    let messages: Vec<&str> = commits.iter().map(|commit| &*commit.message).chain([inputs.description]).collect();
    let range = CommitRange {
        base_name: comparison.base_name.clone(),
        base: change.base,
        head: change.head,
        commits: commits.len(),
    };
    let (mut evidence, mut gaps) = (inputs.evidence.clone(), comparison.gaps.clone());
    evidence.results.extend(history::or_gap(history::results_at(context, change.head), &mut gaps)?);
    evidence.results.extend(inputs.failing.iter().map(|test| (test.clone(), Outcome::Failed)));
    evidence.results.retain(|(test, _)| !inputs.waived.iter().any(|it| it == test || *it == test.definition()));
    history::or_gap(super::map::add_coverage(comparison, &mut evidence), &mut gaps)?;
    let selection = comparison.selection()?;
    let mut report = scope::analyse(impact, selection, &comparison.settings.scope, range, &messages, &evidence);
    report.gaps.retain(|gap| !gaps.contains(gap));
    report.gaps.splice(..0, gaps);
    Ok(report)
}
