//! From a good and a bad commit to the one that brought a symptom.

mod explanation;
mod hunt;
mod range;
mod visit;

use rustc_hash::FxHashMap;

use self::hunt::Hunt;
use self::range::Range;
use super::fix::Cause;
use super::symptoms::{Carriage, Seen, Symptom};
use super::workshop::{Halt, Workshop};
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
    /// What the bad commit showed.
    pub message: String,
    pub finding: Finding,
    /// The share of runs that showed the symptom, on commits that did so at least once.
    pub failure_rate: f64,
    /// Whether the culprit ran a version of the test that is newer than itself.
    pub is_carried_back: bool,
    /// The test was run among all the others.
    pub needs_suite: bool,
    /// Each run, in order.
    pub trail: Vec<Step>,
    pub cause: Cause,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub enum Finding {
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
    pub seen: Seen,
}

impl Bisection {
    /// One for which no search was made.
    pub fn not_reproduced(symptom: String, good: CommitId, bad: CommitId, reason: String) -> Self {
        let (commits, message, failure_rate, is_carried_back, needs_suite, trail, cause, gaps) = Default::default();
        let finding = Finding::NotReproduced(reason);
        Self {
            symptom,
            good,
            bad,
            commits,
            message,
            finding,
            failure_rate,
            is_carried_back,
            needs_suite,
            trail,
            cause,
            gaps,
        }
    }

    pub fn culprit(&self) -> Option<&Commit> {
        match &self.finding {
            Finding::Found { culprit, .. } => Some(culprit),
            _ => None,
        }
    }

    /// All runs, those that narrowed the culprit and verified the fix too.
    pub fn runs(&self) -> usize {
        self.trail.len() + self.cause.runs as usize
    }
}

impl Workshop<'_> {
    /// Refuses a range that cannot be searched, before anything costly is run.
    pub fn check_range(&self, good: CommitId, bad: CommitId) -> Result<(), Halt> {
        Range::between(self.repository, good, bad).map(drop)
    }

    /// The oldest commit on the head's own line, after the base, that has the test.
    pub fn first_with(&self, test: &TestId, base: CommitId, head: CommitId) -> Result<CommitId, Halt> {
        let commits = self.repository.commits(Some(base), head)?;
        let by_id: FxHashMap<CommitId, &Commit> = commits.iter().map(|commit| (commit.id, commit)).collect();
        let line = std::iter::successors(by_id.get(&head), |commit| by_id.get(commit.parents.first()?));
        let line: Vec<CommitId> = line.map(|commit| commit.id).collect();
        let having = line.partition_point(|&id| self.index(id).is_ok_and(|index| index.test(test).is_some()));
        Ok(line[..having].last().copied().unwrap_or(head))
    }

    /// Finds the commit, its guilty hunks, and a fix.
    pub fn bisect(&self, symptom: &dyn Symptom, good: CommitId, bad: CommitId) -> Result<Bisection, Halt> {
        let range = Range::between(self.repository, good, bad)?;
        symptom.set_good_commit(good);
        let mut hunt = Hunt::new(self, symptom, range);
        let (finding, mut cause) = match hunt.reproduce() {
            Ok(Some(reason)) => (Finding::NotReproduced(reason), Cause::default()),
            Ok(None) => hunt.weigh_commits().and_then(|()| hunt.find_and_explain())?,
            Err(Halt::OutOfTime) => {
                (Finding::NotReproduced("The time ran out before it was reproduced.".into()), Cause::default())
            }
            Err(other) => return Err(other),
        };
        let (failure_rate, mut is_carried_back) = (hunt.failure_rate(), false);
        if let Finding::Found { culprit, .. } = &finding
            && let Some(test) = symptom.test().filter(|_| hunt.carriage(culprit.id) != Carriage::Own)
        {
            is_carried_back = test.is_newer_than(&self.index(culprit.id)?)?;
        }
        let Hunt { range, steps, sought, mut gaps, .. } = hunt;
        gaps.append(&mut cause.gaps);
        let message = match sought {
            Some(Seen::Present(message) | Seen::Broken(message)) => message,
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
            is_carried_back,
            needs_suite: symptom.test().is_some_and(|test| test.needs_suite),
            trail: steps,
            cause,
            gaps,
        })
    }
}
