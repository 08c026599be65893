//! What one endpoint or test reaches, exactly and with the way there.
//!
//! A method is reached once its type has been reached and its name has been used, in either order.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::endpoints::{Endpoint, Position};
use super::graph::{Graph, Link};
use super::{Index, SymbolId, Test};
use crate::engine::languages::facts::{Facts, Name, Receiver, Role, SymbolKind, Traits};

/// What every walk over one commit shares.
pub(super) struct Tables {
    /// The member names that production code uses. A method with none of them is called by a computed name, if at all.
    member_names: FxHashSet<Name>,
    handlers: FxHashSet<SymbolId>,
    pub registrations: FxHashSet<SymbolId>,
}

impl Tables {
    fn new(index: &Index) -> Self {
        let production = index.sources().filter(|&file| !index.is_test_code(file));
        let steps = production.flat_map(|file| &index.facts(file).paths);
        let routes = index.routes();
        let handlers = routes.endpoints.iter().flat_map(|endpoint| &endpoint.handlers);
        Self {
            member_names: steps.filter(|step| step.on != Receiver::Scope).map(|step| step.name).collect(),
            handlers: handlers.map(|&position| index.symbol_of(position)).collect(),
            registrations: routes.registrations.iter().map(|&position| index.symbol_of(position)).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    /// An import that a name passed through.
    Passed,
    Own,
    WithMembers,
}

struct Visit {
    depth: Depth,
    from: Option<SymbolId>,
    distance: u32,
}

/// The symbols that were reached, and from where.
pub struct Reached {
    visits: FxHashMap<SymbolId, Visit>,
    order: Vec<SymbolId>,
}

impl Reached {
    /// The number of steps from a starting point.
    pub fn distance(&self, symbol: SymbolId) -> Option<u32> {
        self.visits.get(&symbol).map(|visit| visit.distance)
    }

    /// In the order in which they were found, which is roughly nearest first.
    pub fn symbols(&self) -> &[SymbolId] {
        &self.order
    }

    /// From the symbol back to a starting point.
    pub fn chain(&self, symbol: SymbolId) -> Vec<SymbolId> {
        std::iter::successors(Some(symbol), |symbol| self.visits.get(symbol)?.from).collect()
    }
}

impl Index {
    pub(super) fn exact(&self) -> &Tables {
        self.exact.get_or_init(|| Tables::new(self))
    }

    pub fn symbol_of(&self, position: Position) -> SymbolId {
        SymbolId { file: position.file, symbol: self.facts(position.file).symbol_at_byte(position.byte) }
    }

    /// What a test can run, with its hooks and fixtures and the endpoints that it requests.
    pub fn reached_from_test(&self, test: &Test) -> Reached {
        let mut walk = Walk::new(self, false);
        walk.run([test.symbol]);
        walk.run(Some(test.suite).filter(|suite| suite.symbol != 0));
        let requested = self.endpoints_requested_by(&walk.reached);
        walk.run(requested.into_iter().flat_map(|endpoint| self.starting_points(endpoint)));
        walk.run([SymbolId::module(test.suite.file)].map(|module| walk.ambient_of(module)).concat());
        walk.reached
    }

    /// What answering a request can run.
    pub fn reached_from_endpoint(&self, endpoint: &Endpoint) -> Reached {
        let mut walk = Walk::new(self, true);
        walk.run(self.starting_points(endpoint));
        walk.reached
    }

    pub(super) fn starting_points(&self, endpoint: &Endpoint) -> impl Iterator<Item = SymbolId> {
        endpoint
            .handlers
            .iter()
            .chain(&endpoint.guards)
            .map(|&position| self.symbol_of(position))
            .filter(|id| id.symbol != 0)
    }
}

struct Walk<'a> {
    index: &'a Index,
    graph: &'a Graph,
    tables: &'a Tables,
    /// Serving one endpoint runs no test code, and none of the other routes of its router.
    serves_endpoint: bool,
    reached: Reached,
    /// Each symbol, and how deeply it had been visited before.
    pending: VecDeque<(SymbolId, Depth)>,
    used_names: FxHashMap<Name, SymbolId>,
    awaiting_use: FxHashMap<Name, Vec<SymbolId>>,
}

impl<'a> Walk<'a> {
    fn new(index: &'a Index, serves_endpoint: bool) -> Self {
        Self {
            index,
            graph: index.graph(),
            tables: index.exact(),
            serves_endpoint,
            reached: Reached { visits: FxHashMap::default(), order: Vec::new() },
            pending: VecDeque::new(),
            used_names: FxHashMap::default(),
            awaiting_use: FxHashMap::default(),
        }
    }

    fn run(&mut self, starts: impl IntoIterator<Item = SymbolId>) {
        starts.into_iter().for_each(|start| self.reach(start, Depth::WithMembers, None));
        while let Some((symbol, depth)) = self.pending.pop_front() {
            match depth {
                Depth::Own => self.follow_uses(symbol),
                _ => self.follow_members(symbol),
            }
        }
    }

    /// The hooks and automatic fixtures of a test file and of the files that the runner loads for it.
    fn ambient_of(&self, module: SymbolId) -> Vec<SymbolId> {
        let setup = self.index.layout(module.file).map(|layout| layout.setup_files(module.file)).unwrap_or_default();
        let modules = setup.into_iter().map(SymbolId::module).chain([module]);
        let uses = modules.flat_map(|module| self.graph.uses(self.graph.node(module)));
        uses.filter(|(_, link)| *link == Link::Reads).filter_map(|&(node, _)| self.graph.symbol(node)).collect()
    }

    fn reach(&mut self, symbol: SymbolId, depth: Depth, from: Option<SymbolId>) {
        if self.serves_endpoint
            && from.is_some_and(|from| from.file != symbol.file)
            && self.index.is_test_code(symbol.file)
        {
            return;
        }
        let distance = from.and_then(|from| self.reached.distance(from)).map_or(0, |distance| distance + 1);
        let visit = self.reached.visits.entry(symbol).or_insert_with(|| {
            self.reached.order.push(symbol);
            Visit { depth: Depth::Passed, from, distance }
        });
        let further = [Depth::Own, Depth::WithMembers].into_iter().filter(|&step| visit.depth < step && step <= depth);
        self.pending.extend(further.map(|step| (symbol, step)));
        visit.depth = depth.max(visit.depth);
    }

    fn follow_uses(&mut self, from: SymbolId) {
        if from.symbol == 0 {
            return;
        }
        let (facts, symbol) = (self.index.facts(from.file), self.index.symbol(from));
        let only_registers =
            self.serves_endpoint && self.tables.registrations.contains(&from) && !self.tables.handlers.contains(&from);
        for &(node, link) in self.graph.uses(self.graph.node(from)) {
            let Some(to) = self.graph.symbol(node) else { continue };
            let depth = match link {
                _ if only_registers && self.tables.handlers.contains(&to) => continue,
                Link::Reads | Link::Inherits => Depth::WithMembers,
                // A method may call the other methods of its type.
                Link::Enclosed if self.index.symbol(to).kind == SymbolKind::Type => Depth::WithMembers,
                Link::Enclosed => Depth::Own,
                Link::Alias => Depth::Passed,
                Link::MayRead | Link::Loads | Link::Member | Link::Extension | Link::Subtype => continue,
            };
            self.reach(to, depth, Some(from));
        }
        if symbol.kind == SymbolKind::Method && symbol.parent != 0 {
            self.reach(SymbolId { symbol: symbol.parent, ..from }, Depth::WithMembers, Some(from));
        }
        for name in member_names(facts, from.symbol) {
            if let Entry::Vacant(unused) = self.used_names.entry(name) {
                unused.insert(from);
                for method in self.awaiting_use.remove(&name).unwrap_or_default() {
                    self.reach(method, Depth::WithMembers, Some(from));
                }
            }
        }
    }

    fn follow_members(&mut self, owner: SymbolId) {
        let owner_node = self.graph.node(owner);
        for &(node, link) in self.graph.uses(owner_node) {
            let Some(member) =
                self.graph.symbol(node).filter(|_| matches!(link, Link::Member | Link::Extension | Link::Subtype))
            else {
                continue;
            };
            let symbol = self.index.symbol(member);
            let is_route = self.tables.handlers.contains(&member)
                || self.tables.registrations.contains(&member)
                    && (symbol.kind != SymbolKind::Method || symbol.traits.contains(Traits::DECORATED));
            if self.serves_endpoint && (is_route || symbol.traits.contains(Traits::TEST_ONLY)) {
                continue;
            }
            let needs_naming = symbol.kind == SymbolKind::Method
                && !symbol.traits.contains(Traits::IMPLICIT)
                && !self.graph.open_types.contains(&owner_node)
                && self.tables.member_names.contains(&symbol.name);
            match self.used_names.get(&symbol.name).filter(|_| symbol.kind == SymbolKind::Method) {
                Some(&caller) => self.reach(member, Depth::WithMembers, Some(caller)),
                None if needs_naming => self.awaiting_use.entry(symbol.name).or_default().push(member),
                None => self.reach(member, Depth::WithMembers, Some(owner)),
            }
        }
    }
}

/// The names that a symbol uses as members of something.
pub(super) fn member_names(facts: &Facts, symbol: u32) -> impl Iterator<Item = Name> {
    let paths = facts.uses_of(symbol).iter().filter(|used| used.role != Role::Requests);
    let steps = paths.flat_map(|used| {
        std::iter::successors(Some(facts.paths[used.path as usize]), |step| match step.on {
            Receiver::Path(before) => Some(facts.paths[before as usize]),
            _ => None,
        })
    });
    steps.filter(|step| step.on != Receiver::Scope).map(|step| step.name)
}
