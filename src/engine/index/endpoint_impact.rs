//! The endpoints that a change adds, removes or reaches, each with the calls in between.

use rustc_hash::FxHashSet;

use super::causes::{Cause, ChangedSymbols, Confidence, ReachedChanges, Via};
use super::endpoint_pairs::counterparts;
use super::endpoints::Endpoint;
use super::requests::{fits, segments};
use super::unread_routes::UnreadRoutes;
use super::{FileImpact, Impact, Index, SymbolId, Test};
use crate::engine::model::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndpointStatus {
    Added,
    Changed,
    Removed,
    /// The endpoint was not found on the head, but it may be in routing code that could not be analysed. It is reported
    /// as a gap.
    Unread,
}

#[derive(Clone, Debug)]
pub struct EndpointImpact {
    /// The head's version of the endpoint, or the base's if its status is `Removed` or `Unread`.
    pub endpoint: Endpoint,
    pub status: EndpointStatus,
    /// One cause for each changed file that affects the endpoint. Direct causes come first, sorted by distance.
    pub causes: Vec<Cause>,
    /// The head's changed symbols that it reaches directly, sorted.
    pub changed: Vec<SymbolId>,
    /// Its index among the base's endpoints, if the base has it.
    pub predecessor: Option<usize>,
}

#[derive(Default)]
pub(super) struct AffectedEndpoints {
    pub endpoints: Vec<EndpointImpact>,
    /// The head's changed symbols that any endpoint reaches.
    pub linked: FxHashSet<SymbolId>,
}

impl Impact {
    /// The head's endpoints, except those of routers that the base mounted and the head no longer does.
    pub fn served_on_head(&self) -> Vec<&Endpoint> {
        let is_withdrawn = |endpoint: &Endpoint| {
            let mut before = self.base().routes().endpoints.iter().filter(|old| old.site.file == endpoint.site.file);
            endpoint.is_unmounted && before.clone().next().is_some() && before.all(|old| !old.is_unmounted)
        };
        self.head().routes().endpoints.iter().filter(|endpoint| !is_withdrawn(endpoint)).collect()
    }

    /// The head's tests that request an endpoint or call its handler, or that did so before it was removed.
    pub fn tests_of(&self, impact: &EndpointImpact) -> Vec<&Test> {
        self.tests_by_status(&impact.endpoint, impact.status)
    }

    /// Like [`Self::tests_of`], for many endpoints.
    pub fn tests_of_each(&self, endpoints: &[(&Endpoint, EndpointStatus)]) -> Vec<Vec<&Test>> {
        endpoints.iter().map(|&(endpoint, status)| self.tests_by_status(endpoint, status)).collect()
    }

    fn tests_by_status(&self, endpoint: &Endpoint, status: EndpointStatus) -> Vec<&Test> {
        if matches!(status, EndpointStatus::Added | EndpointStatus::Changed) {
            return self.head().tests_of_endpoint(endpoint);
        }
        self.base().tests_of_endpoint(endpoint).into_iter().filter_map(|old| self.head().test(&old.id)).collect()
    }
}

pub(super) fn find(impact: &Impact) -> AffectedEndpoints {
    let (base, head) = (impact.base(), impact.head());
    let before: Vec<&Endpoint> = base.routes().endpoints.iter().collect();
    let after = impact.served_on_head();
    let is_edited = |at: &usize| impact.file(&after[*at].site.file).is_some();
    let edited: Vec<usize> = (0..after.len()).filter(is_edited).collect();
    let (successors, predecessors) = counterparts(&before, &after);
    let files = || impact.files().iter();
    let (on_head, linked) =
        ChangedSymbols::new(head, false, files().map(|file| (file.path(), file.on_head().collect()))).trace(&after);
    let lost = files().map(|file| (file.path(), impact.lost_symbols(file)));
    let (on_base, _) = ChangedSymbols::new(base, true, lost).trace(&before);
    let mounting = [base, head].map(|index| mounting_files(impact, index));

    let mut found = Vec::new();
    for ((&endpoint, &predecessor), ReachedChanges { mut causes, direct }) in
        after.iter().zip(&predecessors).zip(on_head)
    {
        predecessor.iter().for_each(|&old| causes.extend_from_slice(&on_base[old].causes));
        if predecessor.is_none_or(|old| before[old].wiring != endpoint.wiring) {
            causes.extend(registering(impact, endpoint, &mounting[1], false));
        }
        let has_swapped = |&other: &usize| {
            let rival = (after[other], predecessors[other].map(|old| before[old]));
            swaps_with(head, (endpoint, predecessor.map(|old| before[old])), rival)
        };
        if impact.file(&endpoint.site.file).is_some() && edited.iter().any(has_swapped) {
            let via = handler_of(impact, endpoint, false);
            let file = endpoint.site.file.clone();
            causes.push(Cause { file, is_own_handler: true, confidence: Confidence::Direct, via });
        }
        causes.sort_by_key(|cause| cause.confidence);
        let mut seen = FxHashSet::default();
        causes.retain(|cause| seen.insert(cause.file.clone()));
        if predecessor.is_none() || !causes.is_empty() {
            let status = if predecessor.is_none() { EndpointStatus::Added } else { EndpointStatus::Changed };
            found.push(EndpointImpact { endpoint: endpoint.clone(), status, causes, changed: direct, predecessor });
        }
    }
    let mut missing = (0..before.len()).filter(|&old| successors[old].is_none()).peekable();
    if missing.peek().is_some() {
        let unread = UnreadRoutes::new(impact);
        for old in missing {
            let endpoint = before[old].clone();
            let causes = registering(impact, &endpoint, &mounting[0], true);
            let is_hidden = unread.place_hiding(&endpoint).is_some();
            let status = if is_hidden { EndpointStatus::Unread } else { EndpointStatus::Removed };
            found.push(EndpointImpact { endpoint, status, causes, changed: Vec::new(), predecessor: Some(old) });
        }
    }
    AffectedEndpoints { endpoints: found, linked }
}

/// The changed files that register routes, mounts or middleware in one commit.
fn mounting_files<'a>(impact: &'a Impact, index: &Index) -> Vec<&'a FileImpact> {
    let registering: FxHashSet<&RepoPath> = index.routes().registrations.iter().map(|at| index.path(at.file)).collect();
    let mounts = |file: &&FileImpact| {
        !file.is_cosmetic()
            && file.change.old_path().into_iter().chain([file.path()]).any(|it| registering.contains(it))
    };
    impact.files().iter().filter(mounts).collect()
}

/// Returns the changed files that caused a change in how an endpoint is registered: its own file if that changed, else
/// the changed files that register routes, mounts or middleware.
fn registering(impact: &Impact, endpoint: &Endpoint, mounting: &[&FileImpact], is_on_base: bool) -> Vec<Cause> {
    let site = &endpoint.site.file;
    let own = impact.file(site).or_else(|| impact.files().iter().find(|file| file.change.old_path() == Some(site)));
    let own = own.filter(|file| !file.is_cosmetic());
    let cause = |file: &FileImpact| Cause {
        file: file.path().clone(),
        is_own_handler: own.is_some(),
        confidence: Confidence::Direct,
        via: handler_of(impact, endpoint, is_on_base),
    };
    own.map_or_else(|| mounting.iter().map(|file| cause(file)).collect(), |own| vec![cause(own)])
}

fn handler_of(impact: &Impact, endpoint: &Endpoint, is_on_base: bool) -> Via {
    let index = if is_on_base { impact.base() } else { impact.head() };
    Via::only(endpoint.handlers.last().map(|&position| index.symbol_of(position)), is_on_base)
}

/// An endpoint of the head, and the matching endpoint of the base if there is one.
type Versions<'a> = (&'a Endpoint, Option<&'a Endpoint>);

/// Whether two routes that match the same URL, such as `/users/me` and `/users/{id}`, swapped order. The order matters
/// because the first match wins.
fn swaps_with(head: &Index, one: Versions, other: Versions) -> bool {
    let ((one, Some(one_before)), (other, Some(other_before))) = (one, other) else { return false };
    let language = || head.language(head.file(one.site.file.as_str())?);
    (&one.site.file, &one.method) == (&other.site.file, &other.method)
        && one_before.site.file == other_before.site.file
        && one.site.line.cmp(&other.site.line) != one_before.site.line.cmp(&other_before.site.line)
        && fits(&segments(&one.path), &segments(&other.path))
        && language().is_some_and(|language| language.runs_top_down())
}
