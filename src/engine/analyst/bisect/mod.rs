//! From a good and a bad commit to the one that brought a symptom.

mod hunt;
mod range;
mod visit;

use self::hunt::Hunt;
use self::range::Range;
use super::fix::{Cause, Trial};
use super::search::{MARGIN, runs_to_clear};
use super::symptoms::{Carriage, Seen, Symptom};
use super::workshop::{Halt, Workshop};
use crate::engine::model::{CommitId, Gap};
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

    /// Finds the commit, its guilty hunks, and a fix.
    pub fn bisect(&self, symptom: &dyn Symptom, good: CommitId, bad: CommitId) -> Result<Bisection, Halt> {
        let range = Range::between(self.repository, good, bad)?;
        let mut hunt = Hunt::new(self, symptom, range);
        let finding = match hunt.reproduce() {
            Ok(Some(reason)) => Finding::NotReproduced(reason),
            Ok(None) => hunt.find()?,
            Err(Halt::OutOfTime) => Finding::NotReproduced("The time ran out before it was reproduced.".into()),
            Err(other) => return Err(other),
        };
        let (failure_rate, mut cause, mut is_carried_back) = (hunt.failure_rate(), Cause::default(), false);
        if let Finding::Found { culprit, .. } = &finding
            && let Some(&parent) = culprit.parents.first()
        {
            let carriages = [culprit.id, bad].map(|commit| hunt.carriage(commit));
            let passes = runs_to_clear(failure_rate, 1.0 - (1.0 - self.confidence) * MARGIN);
            let trial = Trial { carriages, passes, ..Trial::new(self, symptom) };
            cause = trial.explain(&self.repository.diff(parent, culprit.id)?, bad)?;
            if let Some(test) = symptom.test().filter(|_| carriages[0] != Carriage::Own) {
                is_carried_back = test.is_newer_than(&self.index(culprit.id)?)?;
            }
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
