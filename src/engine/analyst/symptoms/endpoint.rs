use super::{Observation, Symptom};
use crate::engine::analyst::GuiltyHunk;
use crate::engine::analyst::investigator::{InvestigationError, Investigator};
use crate::engine::index::Index;
use crate::engine::index::endpoints::Endpoint;
use crate::engine::repo::Change;
use crate::engine::runs::PatchedCheckout;
use crate::engine::wording::SymptomMessage;

/// An endpoint that the code no longer registers. Nothing is run for it.
pub struct MissingEndpoint {
    /// `GET /users/{id}`
    pub name: String,
    pub app: Option<String>,
}

impl MissingEndpoint {
    fn find<'a>(&self, index: &'a Index) -> Option<&'a Endpoint> {
        // If a file defines only one application, that application's name is just the file's path.
        let is_named = |app: &str, name: &str| app == name || app.split(':').next() == Some(name);
        let is_same_app =
            |endpoint: &Endpoint| self.app.as_deref().is_none_or(|app| is_named(app, &endpoint.application));
        index.routes().endpoints.iter().find(|endpoint| endpoint.name() == self.name && is_same_app(endpoint))
    }
}

impl Symptom for MissingEndpoint {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn observe(&self, _: &Investigator, patched: &PatchedCheckout) -> Result<Observation, InvestigationError> {
        Ok(self
            .find(patched.checkout.index())
            .map_or(Observation::Present(SymptomMessage::NoRoute.to_string()), |_| Observation::Absent))
    }

    /// The hunks that changed the line that registered the endpoint.
    fn read_hunks(
        &self,
        investigator: &Investigator,
        change: &Change,
    ) -> Result<Option<Vec<GuiltyHunk>>, InvestigationError> {
        let parent = investigator.index(change.base)?;
        let mut found = Vec::new();
        if let Some(site) = self.find(&parent).map(|endpoint| &endpoint.site) {
            for file in change.files.iter().filter(|file| file.old_path() == Some(&site.file)) {
                for hunk in file.hunks.iter().filter(|hunk| hunk.old.contains(&site.line)) {
                    found.push(GuiltyHunk::read(investigator.repository, file, Some(hunk))?);
                }
            }
        }
        Ok(Some(found))
    }
}
