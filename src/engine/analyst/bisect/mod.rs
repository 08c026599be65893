//! Finds the commit between a good and a bad one that introduced a symptom.

mod bisector;
mod explanation;
mod pinning;
mod range;
mod visit;

use rustc_hash::FxHashMap;

use self::bisector::Bisector;
pub(super) use self::pinning::PinnedDependencies;
use self::range::Range;
use super::fix::Cause;
use super::investigator::{InvestigationError, Investigator};
use super::symptoms::{Observation, PortStrategy, Symptom};
use crate::engine::model::{CommitId, Gap, TestId};
use crate::engine::repo::Commit;

#[derive(Clone, Debug)]
pub struct Bisection {
    /// The test, metric or endpoint.
    pub symptom: String,
    pub good: CommitId,
    pub bad: CommitId,
    /// How many commits the bad one has and the good one lacks.
    pub commits: usize,
    /// The failure's message on the bad commit.
    pub message: String,
    pub finding: BisectOutcome,
    /// The share of runs that showed the symptom, on commits that did so at least once.
    pub failure_rate: f64,
    /// Whether the test was backported: the culprit was run with a version of the test from a later commit.
    pub is_test_backported: bool,
    /// The test was run as part of the whole suite, not alone.
    pub needs_suite: bool,
    /// Each run, in order.
    pub trail: Vec<Step>,
    pub cause: Cause,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub enum BisectOutcome {
    Found {
        culprit: Commit,
        confidence: f64,
    },
    /// Oldest first.
    Ambiguous(Vec<Commit>),
    /// A sentence that says why.
    NotReproduced(String),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub commit: CommitId,
    pub observation: Observation,
}

impl Bisection {
    /// A result for a symptom that was not bisected.
    pub fn not_reproduced(symptom: String, good: CommitId, bad: CommitId, reason: String) -> Self {
        Self {
            symptom,
            good,
            bad,
            commits: 0,
            message: String::new(),
            finding: BisectOutcome::NotReproduced(reason),
            failure_rate: 0.0,
            is_test_backported: false,
            needs_suite: false,
            trail: Vec::new(),
            cause: Cause::default(),
            gaps: Vec::new(),
        }
    }

    pub fn culprit(&self) -> Option<&Commit> {
        match &self.finding {
            BisectOutcome::Found { culprit, .. } => Some(culprit),
            _ => None,
        }
    }

    /// The number of all runs, including those that narrowed the culprit and verified the fix.
    pub fn runs(&self) -> usize {
        self.trail.len() + self.cause.runs as usize
    }
}

impl Investigator<'_> {
    /// Refuses a range that cannot be searched, before anything costly is run.
    pub fn check_range(&self, good: CommitId, bad: CommitId) -> Result<(), InvestigationError> {
        Range::between(self.repository, good, bad).map(drop)
    }

    /// The oldest commit that contains the test, among the head's first-parent ancestors after the base.
    pub fn first_with(&self, test: &TestId, base: CommitId, head: CommitId) -> Result<CommitId, InvestigationError> {
        let commits = self.repository.commits(Some(base), head)?;
        let by_id: FxHashMap<CommitId, &Commit> = commits.iter().map(|commit| (commit.id, commit)).collect();
        let line = std::iter::successors(by_id.get(&head), |commit| by_id.get(commit.parents.first()?));
        let line: Vec<CommitId> = line.map(|commit| commit.id).collect();
        let having = line.partition_point(|&id| self.index(id).is_ok_and(|index| index.test(test).is_some()));
        Ok(line[..having].last().copied().unwrap_or(head))
    }

    /// Finds the commit, its guilty hunks, and a fix.
    pub fn bisect(
        &self,
        symptom: &dyn Symptom,
        good: CommitId,
        bad: CommitId,
    ) -> Result<Bisection, InvestigationError> {
        let range = Range::between(self.repository, good, bad)?;
        symptom.set_good_commit(good);
        let mut bisector = Bisector::new(self, symptom, range);
        let (finding, mut cause) = bisector.find_and_explain()?;
        let failure_rate = bisector.failure_rate();
        let mut is_test_backported = false;
        if let BisectOutcome::Found { culprit, .. } = &finding
            && let Some(test) = symptom.test().filter(|_| bisector.strategy(culprit.id) != PortStrategy::Own)
        {
            is_test_backported = test.is_newer_than(&self.index(culprit.id)?)?;
        }
        let Bisector { range, steps, target_failure, mut gaps, .. } = bisector;
        gaps.append(&mut cause.gaps);
        let message = match target_failure {
            Some(Observation::Present(message) | Observation::Broken(message)) => message,
            _ => String::new(),
        };
        Ok(Bisection {
            symptom: symptom.name(),
            good,
            bad,
            commits: range.length(),
            message,
            finding,
            failure_rate,
            is_test_backported,
            needs_suite: symptom.test().is_some_and(|test| test.needs_suite),
            trail: steps,
            cause,
            gaps,
        })
    }
}
