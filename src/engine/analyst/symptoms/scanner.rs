use super::{Observation, Similarity, Symptom, similarity};
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::model::CommitId;
use crate::engine::runs::PatchedCheckout;
use crate::engine::tools::{Finding, Tool};
use crate::engine::wording::NoResult;

/// An error reported by a scanner that is configured in the settings.
pub struct ScannerError {
    pub tool: String,
    pub finding: Finding,
    /// How many similar errors the file already had on the good commit.
    tolerated: usize,
}

impl ScannerError {
    pub fn new(tool: String, finding: Finding) -> Self {
        Self { tool, finding, tolerated: 0 }
    }

    /// Ignores as many similar errors as the good commit has.
    pub fn ignoring_existing(self, investigator: &Investigator, good: CommitId) -> Result<Self, InvestigationError> {
        let tolerated =
            investigator.with_checkout(good, Default::default(), |patched| self.count(patched))?.unwrap_or(0);
        Ok(Self { tolerated, ..self })
    }

    fn count(&self, patched: &PatchedCheckout) -> Result<Result<usize, String>, InvestigationError> {
        patched.run(("scanner", &self.name()), || self.scan(patched))
    }

    fn scan(&self, patched: &PatchedCheckout) -> Result<Result<usize, String>, InvestigationError> {
        let mut checkers =
            patched.units.iter().flat_map(|unit| unit.checkers.iter().map(move |checker| (unit, *checker)));
        let Some((unit, checker)) = checkers.find(|(_, checker)| checker.name() == self.tool) else {
            return Ok(Err(NoResult::NothingToCheck { tool: &self.tool }.to_string()));
        };
        patched.prepare([(unit, checker as &dyn Tool)])?;
        let Finding { file, rule, message, .. } = &self.finding;
        let is_like = |other: &&Finding| {
            (&other.file, &other.rule) == (file, rule) && similarity(&other.message, message) != Similarity::Other
        };
        let found = patched.checkout.run_checker(unit, checker, None)?;
        Ok(found.map(|found| found.iter().filter(is_like).count()).map_err(|obstacle| obstacle.cause))
    }
}

impl Symptom for ScannerError {
    fn name(&self) -> String {
        format!("{} in {}", self.finding.rule, self.finding.file)
    }

    fn observe(&self, _: &Investigator, patched: &PatchedCheckout) -> Result<Observation, InvestigationError> {
        Ok(match self.count(patched)? {
            Ok(count) if count > self.tolerated => Observation::Present(self.finding.message.clone()),
            Ok(_) => Observation::Absent,
            Err(cause) => Observation::Unknown(cause),
        })
    }
}
