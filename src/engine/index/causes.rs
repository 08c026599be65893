//! Finds the changed files that each endpoint reaches, and the chain of symbols to each.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::endpoints::Endpoint;
use super::graph::Link;
use super::trail::{LANES, Lanes, Trail, each_lane};
use super::{Impact, Index, SymbolId};
use crate::engine::model::{Location, RepoPath};
use crate::engine::syntax::facts::{SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

/// How certain it is that a change affects an endpoint. Higher confidence sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// A chain of calls and uses leads from the handler to the change.
    Direct,
    /// The chain depends on a guess, for example that a library may call any method of a class.
    Possible,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub file: RepoPath,
    pub is_own_handler: bool,
    pub confidence: Confidence,
    pub via: Via,
}

/// The chain of symbols from a change to a handler or middleware. A large change has many chains, so each is expanded
/// only on demand.
#[derive(Clone, Debug)]
pub struct Via {
    /// Whether the chain's symbols belong to the base commit.
    is_on_base: bool,
    first: Option<SymbolId>,
    /// The arguments for [`Trail::chain`], which gives the rest of the chain: the trail, an arrival's index and a lane.
    rest: Option<(Arc<Trail>, u32, u8)>,
}

impl Via {
    /// Creates a chain that has at most one symbol.
    pub fn only(symbol: Option<SymbolId>, is_on_base: bool) -> Self {
        Self { is_on_base, first: symbol, rest: None }
    }

    fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        let rest = self.rest.iter().flat_map(|(trail, arrival, lane)| trail.chain(*arrival, usize::from(*lane)));
        self.first.into_iter().chain(rest)
    }

    /// Returns the name and location of each symbol in the chain, from the change to the handler.
    pub fn steps(&self, impact: &Impact) -> Vec<(String, Location)> {
        let index = if self.is_on_base { impact.base() } else { impact.head() };
        let mut steps: Vec<_> = self.symbols().map(|step| (index.name(step), index.location(step))).collect();
        steps.dedup_by(|a, b| a.0 == b.0 && a.1.file == b.1.file);
        steps
    }

    /// Returns the step of the chain that other endpoints may share: a member that the endpoint's view inherits from a
    /// base class, or otherwise the endpoint's entry point.
    pub fn shared_step(&self, impact: &Impact, endpoint: &Endpoint) -> Option<(String, Location)> {
        let index = if self.is_on_base { impact.base() } else { impact.head() };
        let view = index.view_of(endpoint).filter(|_| !self.is_on_base);
        let bases = view.map(|view| index.with_bases(view)).unwrap_or_default();
        let is_inherited = |step: &SymbolId| {
            index.owner_of(*step).is_some_and(|owner| Some(owner) != view && bases.contains(&index.graph().node(owner)))
        };
        let step = self.symbols().find(is_inherited).or_else(|| self.symbols().last())?;
        Some((index.name(step), index.location(step)))
    }
}

/// The parts of a change that one endpoint reaches.
#[derive(Clone, Default)]
pub(super) struct ReachedChanges {
    /// One for each changed file: direct ones first, and among those the nearest first.
    pub causes: Vec<Cause>,
    /// The changed symbols that it reaches directly, sorted.
    pub direct: Vec<SymbolId>,
}

/// The changed symbols of one commit.
pub(super) struct ChangedSymbols<'a> {
    index: &'a Index,
    is_on_base: bool,
    /// The changed files.
    files: Vec<&'a RepoPath>,
    /// Each changed symbol, with the indices of the files that it is attributed to.
    changed: FxHashMap<SymbolId, Vec<usize>>,
}

impl<'a> ChangedSymbols<'a> {
    pub fn new(
        index: &'a Index,
        is_on_base: bool,
        changes: impl Iterator<Item = (&'a RepoPath, Vec<SymbolId>)>,
    ) -> Self {
        let mut side = Self { index, is_on_base, files: Vec::new(), changed: FxHashMap::default() };
        for (file, symbols) in changes {
            for symbol in symbols.into_iter().filter(|symbol| !index.is_test_code(symbol.file)) {
                side.changed.entry(symbol).or_default().push(side.files.len());
            }
            side.files.push(file);
        }
        side
    }

    /// Returns the changes that each endpoint reaches, and the set of changed symbols that at least one endpoint
    /// reaches.
    pub fn trace(&self, endpoints: &[&Endpoint]) -> (Vec<ReachedChanges>, FxHashSet<SymbolId>) {
        if self.changed.is_empty() || endpoints.is_empty() {
            return (vec![ReachedChanges::default(); endpoints.len()], FxHashSet::default());
        }
        // Initialise this before the parallel loop, where the threads would block on each other.
        self.index.call_graph();
        let mut on_load: Vec<SymbolId> =
            self.changed.keys().copied().filter(|&symbol| self.runs_on_load(symbol)).collect();
        on_load.sort_unstable();
        let mut on_load_in: FxHashMap<FileId, Vec<SymbolId>> = FxHashMap::default();
        on_load.into_iter().for_each(|symbol| on_load_in.entry(symbol.file).or_default().push(symbol));
        let batches: Vec<_> = endpoints.par_chunks(LANES).map(|batch| self.trace_batch(batch, &on_load_in)).collect();
        let (reaching, linked): (Vec<_>, Vec<_>) = batches.into_iter().unzip();
        (reaching.into_iter().flatten().collect(), linked.into_iter().flatten().collect())
    }

    /// Whether a symbol runs when its file loads and is not part of another symbol, so that it may affect anything in
    /// the file.
    fn runs_on_load(&self, id: SymbolId) -> bool {
        let (graph, symbol) = (self.index.graph(), self.index.symbol(id));
        let is_claimed =
            || graph.users(graph.node(id)).any(|(_, link)| matches!(link, Link::Extension | Link::Enclosed));
        id.symbol == 0
            || symbol.kind == SymbolKind::Statement
                && symbol.traits.contains(Traits::RUNS_ON_LOAD)
                && !self.index.exact().registrations.contains(&id)
                && !is_claimed()
    }

    /// Maps the handlers of these endpoints, and the symbols nested in them, to the lanes of the endpoints that they
    /// serve.
    fn handlers(&self, endpoints: &[&Endpoint]) -> FxHashMap<SymbolId, Lanes> {
        let mut handlers: FxHashMap<SymbolId, Lanes> = FxHashMap::default();
        for (lane, endpoint) in endpoints.iter().enumerate() {
            for id in endpoint.handlers.iter().map(|&position| self.index.symbol_of(position)) {
                let is_whole = id.symbol != 0 && self.index.symbol(id).kind != SymbolKind::Type;
                let inner = self.index.facts(id.file).descendants(id.symbol).take_while(|_| is_whole);
                for symbol in inner.chain([id.symbol]) {
                    *handlers.entry(SymbolId { symbol, ..id }).or_default() |= 1 << lane;
                }
            }
        }
        handlers
    }

    fn trace_batch(
        &self,
        endpoints: &[&Endpoint],
        on_load_in: &FxHashMap<FileId, Vec<SymbolId>>,
    ) -> (Vec<ReachedChanges>, FxHashSet<SymbolId>) {
        let trail = Arc::new(self.index.trail_from_endpoints(endpoints));
        let handlers = self.handlers(endpoints);
        let mut reaching = vec![ReachedChanges::default(); endpoints.len()];
        let mut linked = FxHashSet::default();
        let mut hits = Vec::new();
        let mut entered: FxHashMap<FileId, Lanes> = FxHashMap::default();
        for (at, arrival) in (0..).zip(&trail.arrivals) {
            let symbol = arrival.symbol;
            if self.changed.contains_key(&symbol) {
                let confidence = if (at as usize) < trail.direct { Confidence::Direct } else { Confidence::Possible };
                let own = arrival.lanes & handlers.get(&symbol).copied().unwrap_or(0);
                let rank = if self.index.symbol(symbol).kind == SymbolKind::Import { Rank::Import } else { Rank::Code };
                hits.push(Hit { confidence, rank: Rank::Handler, arrival: at, symbol, lanes: own });
                hits.push(Hit { confidence, rank, arrival: at, symbol, lanes: arrival.lanes & !own });
                if confidence == Confidence::Direct {
                    each_lane(arrival.lanes).for_each(|lane| reaching[lane].direct.push(symbol));
                }
            }
            if let Some(on_load) = on_load_in.get(&symbol.file) {
                let entered = entered.entry(symbol.file).or_default();
                let lanes = arrival.lanes & !*entered;
                *entered |= lanes;
                let hit =
                    |&symbol| Hit { confidence: Confidence::Possible, rank: Rank::OnLoad, arrival: at, symbol, lanes };
                hits.extend(on_load.iter().filter(|_| lanes != 0).map(hit));
            }
        }
        hits.retain(|hit| hit.lanes != 0);
        hits.sort_unstable();
        let mut explained: Vec<Lanes> = vec![0; self.files.len()];
        for Hit { confidence, rank, arrival, symbol, lanes } in hits {
            linked.insert(symbol);
            for &file in &self.changed[&symbol] {
                let is_own_handler = rank == Rank::Handler && self.index.path(symbol.file) == self.files[file];
                for lane in each_lane(lanes & !explained[file]) {
                    let first = (rank == Rank::OnLoad).then_some(symbol);
                    let via =
                        Via { is_on_base: self.is_on_base, first, rest: Some((trail.clone(), arrival, lane as u8)) };
                    reaching[lane].causes.push(Cause {
                        file: self.files[file].clone(),
                        is_own_handler,
                        confidence,
                        via,
                    });
                }
                explained[file] |= lanes;
            }
        }
        reaching.iter_mut().for_each(|found| found.direct.sort_unstable());
        (reaching, linked)
    }
}

/// A changed symbol that the walk reached from some endpoints. The most informative hit sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    confidence: Confidence,
    rank: Rank,
    arrival: u32,
    symbol: SymbolId,
    lanes: Lanes,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Handler,
    Code,
    Import,
    /// The changed statement runs when its file loads, and the endpoints reach some other symbol in that file.
    OnLoad,
}

impl Impact {
    /// For each endpoint, finds the nearest symbol of the head that `is_wanted` accepts, and returns the chain from
    /// that symbol to the endpoint. The result is `None` for an endpoint that reaches no such symbol.
    pub fn nearest_reached(
        &self,
        endpoints: &[&Endpoint],
        is_wanted: impl Fn(SymbolId) -> bool + Sync,
    ) -> Vec<Option<(Confidence, Via)>> {
        self.head().call_graph();
        let of_batch = |batch: &[&Endpoint]| {
            let trail = Arc::new(self.head().trail_from_endpoints(batch));
            let mut found = vec![None; batch.len()];
            let mut done: Lanes = 0;
            for (at, arrival) in trail.arrivals.iter().enumerate() {
                if arrival.lanes & !done != 0 && is_wanted(arrival.symbol) {
                    let confidence = if at < trail.direct { Confidence::Direct } else { Confidence::Possible };
                    for lane in each_lane(arrival.lanes & !done) {
                        let rest = Some((trail.clone(), at as u32, lane as u8));
                        found[lane] = Some((confidence, Via { is_on_base: false, first: None, rest }));
                    }
                    done |= arrival.lanes;
                }
            }
            found
        };
        endpoints.par_chunks(LANES).flat_map_iter(of_batch).collect()
    }
}
