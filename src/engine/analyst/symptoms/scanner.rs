use super::{Likeness, Seen, Symptom, likeness};
use crate::engine::analyst::workshop::{Halt, Workshop};
use crate::engine::model::CommitId;
use crate::engine::runs::PatchedCheckout;
use crate::engine::tools::{Finding, Tool};

/// An error that a scanner of the settings reports.
pub struct ScannerError {
    pub tool: String,
    pub finding: Finding,
    /// How many like it the file had before.
    tolerated: usize,
}

impl ScannerError {
    pub fn new(tool: String, finding: Finding) -> Self {
        Self { tool, finding, tolerated: 0 }
    }

    /// Leaves out as many like it as the good commit has.
    pub fn beyond(self, workshop: &Workshop, good: CommitId) -> Result<Self, Halt> {
        let tolerated = workshop.with_rig(good, Default::default(), |rig| self.count(rig))?.unwrap_or(0);
        Ok(Self { tolerated, ..self })
    }

    fn count(&self, rig: &PatchedCheckout) -> Result<Result<usize, String>, Halt> {
        rig.run(("scanner", &self.name()), || self.scan(rig))
    }

    fn scan(&self, rig: &PatchedCheckout) -> Result<Result<usize, String>, Halt> {
        let mut checkers = rig.units.iter().flat_map(|unit| unit.checkers.iter().map(move |checker| (unit, *checker)));
        let Some((unit, checker)) = checkers.find(|(_, checker)| checker.name() == self.tool) else {
            return Ok(Err(format!("`{}` has nothing to check", self.tool)));
        };
        rig.prepare([(unit, checker as &dyn Tool)])?;
        let Finding { file, rule, message, .. } = &self.finding;
        let is_like = |other: &&Finding| {
            (&other.file, &other.rule) == (file, rule) && likeness(&other.message, message) != Likeness::Other
        };
        let found = rig.checkout.run_checker(unit, checker, None)?;
        Ok(found.map(|found| found.iter().filter(is_like).count()).map_err(|obstacle| obstacle.cause))
    }
}

impl Symptom for ScannerError {
    fn name(&self) -> String {
        format!("{} in {}", self.finding.rule, self.finding.file)
    }

    fn look(&self, _: &Workshop, rig: &PatchedCheckout) -> Result<Seen, Halt> {
        Ok(match self.count(rig)? {
            Ok(count) if count > self.tolerated => Seen::Present(self.finding.message.clone()),
            Ok(_) => Seen::Absent,
            Err(cause) => Seen::Unknown(cause),
        })
    }
}
