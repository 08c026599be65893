//! Finds the culprit and narrows it to hunks. If those runs show that the test is flaky, the search resumes.

use super::BisectOutcome;
use super::bisector::Bisector;
use crate::engine::analyst::fix::{Cause, Trial};
use crate::engine::analyst::investigator::InvestigationError;
use crate::engine::analyst::search::{MARGIN, runs_to_clear};
use crate::engine::model::GapKind;
use crate::engine::repo::Commit;

impl<'a> Bisector<'a> {
    pub(super) fn find_and_explain(&mut self) -> Result<(BisectOutcome, Cause), InvestigationError> {
        let mut finding = self.locate()?;
        let mut cause = Cause::default();
        let mut runs = 0;
        while let BisectOutcome::Found { culprit, .. } = &finding {
            self.announce(culprit);
            // A flaky test can fail several times in a row by chance.
            let looks_stable = self.symptom.test().is_some() && self.failure_rate() == 1.0;
            let trial = self.trial(culprit);
            if looks_stable && !trial.keeps_failing(culprit.id)? {
                self.note_pass(culprit.id);
            } else {
                cause = self.explain(&trial, culprit)?;
                if looks_stable && (cause.hunks.is_empty() || trial.passes.get() > 1) {
                    self.recheck_parents(culprit.id)?;
                }
            }
            runs += trial.runs.get();
            if !looks_stable || self.failure_rate() == 1.0 {
                break;
            }
            (finding, cause) = (self.find()?, Cause::default());
        }
        // The later commit may only have changed the failure's message, so try the earlier one.
        if let Some(earlier) = self.earlier.take().filter(|_| cause.fix.is_none())
            && let BisectOutcome::Found { culprit, .. } = &earlier
        {
            let other = self.explain(&self.trial(culprit), culprit)?;
            runs += other.runs;
            if other.fix.is_some() {
                self.gaps.retain(|gap| gap.kind != GapKind::ParentFails);
                (finding, cause) = (earlier, other);
            }
        }
        Ok((finding, Cause { runs, ..cause }))
    }

    fn trial(&self, culprit: &Commit) -> Trial<'a> {
        let strategies = [culprit.id, self.range.id(self.range.bad())].map(|commit| self.strategy(commit));
        let passes = runs_to_clear(self.failure_rate(), 1.0 - (1.0 - self.investigator.confidence) * MARGIN);
        Trial { strategies, passes: passes.into(), ..Trial::new(self.investigator, self.symptom) }
    }

    fn explain(&self, trial: &Trial, culprit: &Commit) -> Result<Cause, InvestigationError> {
        let Some(&parent) = culprit.parents.first() else { return Ok(Cause::default()) };
        trial.explain(&self.investigator.repository.diff(parent, culprit.id)?, self.range.id(self.range.bad()))
    }
}
