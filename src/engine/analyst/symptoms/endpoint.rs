use super::{Seen, Symptom};
use crate::engine::analyst::GuiltyHunk;
use crate::engine::analyst::workshop::{Halt, Rig, Workshop};
use crate::engine::index::Index;
use crate::engine::index::endpoints::Endpoint;
use crate::engine::repo::Change;

/// An endpoint that the code no longer registers. Nothing is run for it.
pub struct MissingEndpoint {
    /// `GET /users/{id}`
    pub name: String,
    pub app: Option<String>,
}

impl MissingEndpoint {
    fn find<'a>(&self, index: &'a Index) -> Option<&'a Endpoint> {
        // The only application of a file is named by the file alone.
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

    fn look(&self, rig: &Rig) -> Result<Seen, Halt> {
        Ok(self.find(rig.checkout.index()).map_or(Seen::Present("No route registers it.".into()), |_| Seen::Absent))
    }

    /// Those that replace its registration.
    fn read_hunks(&self, workshop: &Workshop, change: &Change) -> Result<Option<Vec<GuiltyHunk>>, Halt> {
        let parent = workshop.index(change.base)?;
        let mut found = Vec::new();
        if let Some(site) = self.find(&parent).map(|endpoint| &endpoint.site) {
            for file in change.files.iter().filter(|file| file.old_path() == Some(&site.file)) {
                for hunk in file.hunks.iter().filter(|hunk| hunk.old.contains(&site.line)) {
                    found.push(GuiltyHunk::read(workshop.repository, file, Some(hunk))?);
                }
            }
        }
        Ok(Some(found))
    }
}
