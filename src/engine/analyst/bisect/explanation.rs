//! From a culprit to its hunks. What the runs for that show may send the search back.

use super::Finding;
use super::hunt::Hunt;
use crate::engine::analyst::fix::{Cause, Trial};
use crate::engine::analyst::search::{MARGIN, runs_to_clear};
use crate::engine::analyst::workshop::Halt;
use crate::engine::repo::Commit;

impl<'a> Hunt<'a> {
    pub(super) fn find_and_explain(&mut self) -> Result<(Finding, Cause), Halt> {
        let mut finding = self.find()?;
        let (mut cause, mut runs) = (Cause::default(), 0);
        while let Finding::Found { culprit, .. } = &finding {
            // A failure that comes and goes can look steady for a while.
            let looks_steady = self.symptom.test().is_some() && self.failure_rate() == 1.0;
            let trial = self.trial(culprit);
            if looks_steady && !trial.keeps_failing(culprit.id)? {
                self.note_pass(culprit.id);
            } else {
                cause = self.explain(&trial, culprit)?;
                if looks_steady && (cause.hunks.is_empty() || trial.passes.get() > 1) {
                    self.recheck_parents(culprit.id)?;
                }
            }
            runs += trial.runs.get();
            if !looks_steady || self.failure_rate() == 1.0 {
                break;
            }
            (finding, cause) = (self.find()?, Cause::default());
        }
        // The later commit may only have reworded the failure.
        if let Some(earlier) = self.earlier.take().filter(|_| cause.fix.is_none())
            && let Finding::Found { culprit, .. } = &earlier
        {
            let other = self.explain(&self.trial(culprit), culprit)?;
            runs += other.runs;
            if other.fix.is_some() {
                self.gaps.retain(|gap| gap.kind != "parent-fails");
                (finding, cause) = (earlier, other);
            }
        }
        Ok((finding, Cause { runs, ..cause }))
    }

    fn trial(&self, culprit: &Commit) -> Trial<'a> {
        let carriages = [culprit.id, self.range.id(self.range.bad())].map(|commit| self.carriage(commit));
        let passes = runs_to_clear(self.failure_rate(), 1.0 - (1.0 - self.workshop.confidence) * MARGIN);
        Trial { carriages, passes: passes.into(), ..Trial::new(self.workshop, self.symptom) }
    }

    fn explain(&self, trial: &Trial, culprit: &Commit) -> Result<Cause, Halt> {
        let Some(&parent) = culprit.parents.first() else { return Ok(Cause::default()) };
        trial.explain(&self.workshop.repository.diff(parent, culprit.id)?, self.range.id(self.range.bad()))
    }
}
