use super::{Observation, Symptom};
use crate::engine::analyst::GuiltyHunk;
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::index::ContractChange;
use crate::engine::repo::{Change, Hunk};
use crate::engine::runs::PatchedCheckout;

/// A change to an endpoint's contract that can break a client. Nothing is run for it.
pub struct BrokenContract<'a>(pub &'a ContractChange);

impl Symptom for BrokenContract<'_> {
    fn name(&self) -> String {
        format!("{} ({})", self.0.endpoint, self.0.field)
    }

    fn observe(&self, _: &Investigator, patched: &PatchedCheckout) -> Result<Observation, InvestigationError> {
        let found = self.0.find_in(patched.checkout.index());
        Ok(found.map_or(Observation::Absent, |_| Observation::Present(self.0.message().to_string())))
    }

    /// Returns the hunks that touch the field's line. If there are none, returns all hunks of the file that declares
    /// the field.
    fn read_hunks(
        &self,
        investigator: &Investigator,
        change: &Change,
    ) -> Result<Option<Vec<GuiltyHunk>>, InvestigationError> {
        let mut found = Vec::new();
        let Some(broken) = self.0.find_in(&investigator.index(change.head)?) else { return Ok(Some(found)) };
        if let Some(file) = change.file(&broken.location.file) {
            let mut hunks: Vec<_> = file.hunks.iter().collect();
            let is_on_field = |hunk: &&Hunk| match &broken.removed_from {
                Some(old) => hunk.old.contains(&old.line),
                None => hunk.new.contains(&broken.location.line),
            };
            if hunks.iter().any(is_on_field) {
                hunks.retain(is_on_field);
            }
            for hunk in hunks {
                found.push(GuiltyHunk::read(investigator.repository, file, Some(hunk))?);
            }
        }
        Ok(Some(found))
    }
}
