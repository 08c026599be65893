//! Distinguishes an endpoint that the head removes from one that Sprag can no longer find.

use rustc_hash::FxHashSet;

use super::endpoints::Endpoint;
use super::{EndpointStatus, Impact, Index};
use crate::engine::model::{Gap, RepoPath};
use crate::engine::routes::BlindSpot;
use crate::engine::syntax::layout::FileId;
use crate::engine::wording::RouteGap;

/// The routing code that could be analysed on the base but cannot be on the head.
pub(super) struct UnreadRoutes<'a> {
    impact: &'a Impact,
    new_blind_spots: Vec<&'a BlindSpot>,
    /// The changed files that parse fully on the base but not on the head: each one's id on the base and path on the
    /// head.
    newly_unparsable: Vec<(FileId, &'a RepoPath)>,
    registering_on_base: FxHashSet<FileId>,
    registering_on_head: FxHashSet<FileId>,
}

impl<'a> UnreadRoutes<'a> {
    pub fn new(impact: &'a Impact) -> Self {
        let base = impact.base();
        let head = impact.head();
        // Only new blind spots count. The base's blind spots did not prevent the endpoint from being found there.
        let count = |index: &Index, prefix: &str| {
            index.routes().blind_spots.iter().filter(|spot| spot.prefix == prefix).count()
        };
        let on_head = head.routes().blind_spots.iter();
        let new_blind_spots = on_head.filter(|spot| count(head, &spot.prefix) > count(base, &spot.prefix)).collect();

        let mut newly_unparsable = Vec::new();
        for file in impact.files() {
            let Some(old) = file.change.old_path().and_then(|path| source(base, path)) else { continue };
            let Some(new) = file.change.new_path().and_then(|path| source(head, path)) else { continue };
            if head.gap_of(new).is_some() && base.gap_of(old).is_none() {
                newly_unparsable.push((old, file.path()));
            }
        }
        Self {
            impact,
            new_blind_spots,
            newly_unparsable,
            registering_on_base: registering_files(base),
            registering_on_head: registering_files(head),
        }
    }

    /// Returns the location of code on the head that could not be analysed and that may still serve this endpoint of
    /// the base.
    pub fn place_hiding(&self, endpoint: &Endpoint) -> Option<String> {
        for &(file, path) in &self.newly_unparsable {
            if self.registering_on_base.contains(&file) || endpoint.handlers.iter().any(|at| at.file == file) {
                return Some(path.to_string());
            }
        }
        if let Some(spot) = self.new_blind_spots.iter().find(|spot| spot.may_hide(&endpoint.path)) {
            return Some(spot.place.clone());
        }
        self.has_unknown_router(endpoint).then(|| endpoint.site.file.to_string())
    }

    /// Whether the call that registered the endpoint is unchanged, but no router is recognised in its file any more.
    fn has_unknown_router(&self, endpoint: &Endpoint) -> bool {
        let base = self.impact.base();
        let head = self.impact.head();
        let Some(call) = base.symbol_at(&endpoint.site.file, endpoint.site.line) else { return false };
        let Some(file) = source(head, &endpoint.site.file) else { return false };
        let is_no_longer_imported = base.is_used(call.file) && !head.is_used(file);
        if endpoint.is_declared || is_no_longer_imported || self.registering_on_head.contains(&file) {
            return false;
        }
        self.impact.files().iter().all(|changed| {
            let lost_handler = endpoint.handlers.iter().any(|&at| changed.removed.contains(&base.symbol_of(at)));
            !lost_handler && !changed.replaced.contains(&call) && !changed.removed.contains(&call)
        })
    }
}

fn source(index: &Index, path: &RepoPath) -> Option<FileId> {
    index.file(path.as_str()).filter(|&file| index.language(file).is_some())
}

fn registering_files(index: &Index) -> FxHashSet<FileId> {
    index.routes().registrations.iter().map(|position| position.file).collect()
}

impl Impact {
    /// Returns a gap that lists the base's endpoints that the head may or may not still serve.
    pub fn unread_endpoints(&self) -> Option<Gap> {
        let unread = self.endpoints().iter().filter(|found| found.status == EndpointStatus::Unread);
        let endpoints: Vec<&Endpoint> = unread.map(|found| &found.endpoint).collect();
        if endpoints.is_empty() {
            return None;
        }
        let routes = UnreadRoutes::new(self);
        let places = endpoints.iter().filter_map(|endpoint| routes.place_hiding(endpoint)).collect();
        let names = endpoints.iter().map(|endpoint| endpoint.name()).collect();
        Some(RouteGap::UnreadRoutes { places: &places, endpoints: &names }.into())
    }
}
