//! The endpoints that a change adds, removes or reaches, each with the calls in between.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::endpoint_pairs::counterparts;
use super::endpoints::Endpoint;
use super::graph::Link;
use super::requests::{fits, segments};
use super::unread_routes::UnreadRoutes;
use super::{FileImpact, Impact, Index, Reached, SymbolId, Test};
use crate::engine::model::{Location, RepoPath};
use crate::engine::syntax::facts::{SymbolKind, Traits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndpointStatus {
    Added,
    Changed,
    Removed,
    /// It was not found on the head, where the routes that may hold it could not be read. It is reported as a gap.
    Unread,
}

#[derive(Clone, Debug)]
pub struct EndpointImpact {
    /// The head's version of the endpoint, or the base's if its status is `Removed` or `Unread`.
    pub endpoint: Endpoint,
    pub status: EndpointStatus,
    /// One for each changed file that reaches it, the nearest first.
    pub causes: Vec<Cause>,
    /// The head's changed symbols that it reaches.
    pub changed: Vec<SymbolId>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub file: RepoPath,
    pub is_own_handler: bool,
    /// From the changed symbol to the handler or middleware, by name and place.
    pub via: Vec<(String, Location)>,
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
        if matches!(impact.status, EndpointStatus::Added | EndpointStatus::Changed) {
            return self.head().tests_of_endpoint(&impact.endpoint);
        }
        self.base()
            .tests_of_endpoint(&impact.endpoint)
            .into_iter()
            .filter_map(|old| self.head().test(&old.id))
            .collect()
    }
}

pub(super) fn find(impact: &Impact) -> Vec<EndpointImpact> {
    let (base, head) = (impact.base(), impact.head());
    let (before, after) = (&base.routes().endpoints, &Vec::from_iter(impact.served_on_head().into_iter().cloned()));
    let is_edited = |at: &usize| impact.files().binary_search_by(|file| file.path().cmp(&after[*at].site.file)).is_ok();
    let edited: Vec<usize> = (0..after.len()).filter(is_edited).collect();
    let (successors, predecessors) = counterparts(before, after);
    let on_head = Side::new(head, impact.files(), |file| file.on_head().collect()).causes(after);
    let on_base = Side::new(base, impact.files(), |file| [&file.removed[..], &file.detached].concat()).causes(before);

    let mut found = Vec::new();
    for ((endpoint, predecessor), (mut causes, changed)) in after.iter().zip(&predecessors).zip(on_head) {
        let mut add = |more: &[Cause]| {
            let new: Vec<Cause> =
                more.iter().filter(|new| causes.iter().all(|known| known.file != new.file)).cloned().collect();
            causes.extend(new);
        };
        predecessor.iter().for_each(|&old| add(&on_base[old].0));
        if predecessor.is_none_or(|old| before[old].wiring != endpoint.wiring) {
            add(&registering(impact, head, endpoint));
        }
        let has_swapped = |&other: &usize| {
            let rival = (&after[other], predecessors[other].map(|old| &before[old]));
            swaps_with(head, (endpoint, predecessor.map(|old| &before[old])), rival)
        };
        if edited.iter().any(has_swapped) {
            add(&[Cause { file: endpoint.site.file.clone(), is_own_handler: true, via: handler_of(head, endpoint) }]);
        }
        if predecessor.is_none() || !causes.is_empty() {
            let status = if predecessor.is_none() { EndpointStatus::Added } else { EndpointStatus::Changed };
            found.push(EndpointImpact { endpoint: endpoint.clone(), status, causes, changed });
        }
    }
    let missing: Vec<&Endpoint> =
        before.iter().zip(successors).filter(|(_, successor)| successor.is_none()).map(|(old, _)| old).collect();
    if missing.is_empty() {
        return found;
    }
    let unread = UnreadRoutes::new(impact);
    for endpoint in missing {
        let causes = registering(impact, base, endpoint);
        let status =
            if unread.place_hiding(endpoint).is_some() { EndpointStatus::Unread } else { EndpointStatus::Removed };
        found.push(EndpointImpact { endpoint: endpoint.clone(), status, causes, changed: Vec::new() });
    }
    found
}

/// Returns the changed files that caused a change in how an endpoint is registered: its own file if that changed, else
/// the changed files that register routes, mounts or middleware.
fn registering(impact: &Impact, index: &Index, endpoint: &Endpoint) -> Vec<Cause> {
    let code = || impact.files().iter().filter(|file| !file.is_cosmetic());
    let holds = |file: &FileImpact, path: &RepoPath| file.path() == path || file.change.old_path() == Some(path);
    let mounts =
        |file: &&FileImpact| index.routes().registrations.iter().any(|position| holds(file, index.path(position.file)));
    let own = code().find(|file| holds(file, &endpoint.site.file));
    let files: Vec<&FileImpact> = own.map_or_else(|| code().filter(mounts).collect(), |own| vec![own]);
    let via = handler_of(index, endpoint);
    files
        .into_iter()
        .map(|file| Cause { file: file.path().clone(), is_own_handler: own.is_some(), via: via.clone() })
        .collect()
}

fn handler_of(index: &Index, endpoint: &Endpoint) -> Vec<(String, Location)> {
    let handler = endpoint.handlers.last().map(|&position| index.symbol_of(position));
    handler.map(|handler| (index.name(handler), index.location(handler))).into_iter().collect()
}

/// An endpoint, and its predecessor on the base.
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

/// The changed symbols of one commit.
struct Side<'a> {
    index: &'a Index,
    /// Each changed symbol, with the changed file that it is attributed to.
    changed: Vec<(SymbolId, &'a RepoPath)>,
}

impl<'a> Side<'a> {
    fn new(index: &'a Index, files: &'a [FileImpact], symbols: impl Fn(&FileImpact) -> Vec<SymbolId>) -> Self {
        let changed = files.iter().flat_map(|file| symbols(file).into_iter().map(|symbol| (symbol, file.path())));
        Self { index, changed: changed.filter(|(symbol, _)| !index.is_test_code(symbol.file)).collect() }
    }

    /// For each endpoint, its causes and all the changed symbols that it reaches.
    fn causes(&self, endpoints: &[Endpoint]) -> Vec<(Vec<Cause>, Vec<SymbolId>)> {
        if self.changed.is_empty() || endpoints.is_empty() {
            return vec![Default::default(); endpoints.len()];
        }
        let (index, graph) = (self.index, self.index.graph());
        let loose: Vec<_> = self.changed.iter().copied().filter(|&(symbol, _)| self.is_loose(symbol)).collect();
        let whole_files = loose.iter().map(|(symbol, _)| symbol.file).collect::<FxHashSet<_>>().into_iter();
        let in_whole_files = whole_files
            .flat_map(|file| (0..index.facts(file).symbols.len() as u32).map(move |symbol| SymbolId { file, symbol }));
        let seeds = self.changed.iter().map(|&(symbol, _)| symbol).chain(in_whole_files);
        let spread = graph
            .spread(seeds.map(|symbol| graph.node(symbol)), |edge| !matches!(edge.link, Link::Loads | Link::MayRead));
        // The over-approximate backward pass cheaply rules out most endpoints. The exact forward walk decides the rest.
        let may_be_reached = |start: SymbolId| {
            let around =
                index.facts(start.file).lineage(start.symbol).map(|symbol| graph.node(SymbolId { symbol, ..start }));
            let owners =
                graph.users(graph.node(start)).filter(|(_, link)| *link == Link::Member).map(|&(owner, _)| owner);
            around
                .chain(owners.filter(|_| index.symbol(start).kind == SymbolKind::Method))
                .any(|node| spread.contains(node))
        };
        // Initialise these before the parallel loop, where the threads would block on each other.
        let (tables, _) = (index.exact(), graph.uses(0));
        // The backward pass does not follow templates, so check them separately.
        let in_templates = tables.rendered.values().flatten().any(|&node| spread.contains(node));
        let of_endpoint = |endpoint: &Endpoint| {
            let is_candidate = in_templates || index.starting_points(endpoint).any(may_be_reached);
            if is_candidate {
                self.trace(endpoint, &index.reached_from_endpoint(endpoint), &loose)
            } else {
                Default::default()
            }
        };
        endpoints.par_iter().map(of_endpoint).collect()
    }

    /// Whether a symbol runs when its file loads and is not part of another symbol, so that it may affect anything in
    /// the file.
    fn is_loose(&self, id: SymbolId) -> bool {
        let (graph, symbol) = (self.index.graph(), self.index.symbol(id));
        let is_claimed =
            || graph.users(graph.node(id)).any(|(_, link)| matches!(link, Link::Extension | Link::Enclosed));
        id.symbol == 0
            || symbol.kind == SymbolKind::Statement
                && symbol.traits.contains(Traits::EAGER)
                && !self.index.exact().registrations.contains(&id)
                && !is_claimed()
    }

    fn trace(
        &self,
        endpoint: &Endpoint,
        reached: &Reached,
        loose: &[(SymbolId, &RepoPath)],
    ) -> (Vec<Cause>, Vec<SymbolId>) {
        let index = self.index;
        let handlers: Vec<SymbolId> = endpoint.handlers.iter().map(|&position| index.symbol_of(position)).collect();
        let is_handler = |id: SymbolId| {
            let mut around = index.facts(id.file).lineage(id.symbol).map(|symbol| SymbolId { symbol, ..id });
            handlers.contains(&id)
                || around.any(|outer| handlers.contains(&outer) && index.symbol(outer).kind != SymbolKind::Type)
        };
        let direct = self
            .changed
            .iter()
            .filter(|(symbol, _)| reached.distance(*symbol).is_some())
            .map(|&(symbol, file)| (symbol, symbol, file));
        let nearby = loose.iter().filter_map(|&(symbol, file)| {
            Some((symbol, *reached.symbols().iter().find(|met| met.file == symbol.file)?, file))
        });
        let mut hits: Vec<(SymbolId, SymbolId, &RepoPath)> = direct.chain(nearby).collect();
        // Put the most informative symbols first: handlers, then the nearest. Imports go last.
        hits.sort_by_key(|&(symbol, met, _)| {
            (
                !is_handler(symbol),
                symbol != met || index.symbol(symbol).kind == SymbolKind::Import,
                reached.distance(met),
            )
        });
        let mut causes: Vec<Cause> = Vec::new();
        for &(symbol, met, file) in &hits {
            if causes.iter().all(|cause| cause.file != *file) {
                let chain = Some(symbol).filter(|&symbol| symbol != met).into_iter().chain(reached.chain(met));
                let mut via: Vec<_> = chain.map(|step| (index.name(step), index.location(step))).collect();
                via.dedup_by(|a, b| a.0 == b.0);
                causes.push(Cause {
                    file: file.clone(),
                    is_own_handler: is_handler(symbol) && index.path(symbol.file) == file,
                    via,
                });
            }
        }
        (causes, hits.into_iter().map(|(symbol, ..)| symbol).collect())
    }
}
