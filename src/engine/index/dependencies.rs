//! Walks the graph forwards to find the symbols that endpoints or a test reach, and the path to each.
//!
//! For endpoints, the walk first follows the call graph. A second phase, which is also used for tests, adds code that
//! may run: a method is reached once its type has been reached and its name has been used, in either order.
//!
//! One walk handles several endpoints at once. Each has a lane, which is one bit of a `Lanes` mask.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::calls::{Call, CallGraph, Condition, is_for_writing, members_run_with};
use super::endpoints::{Endpoint, Position};
use super::graph::{Graph, Link, Node};
use super::trail::{Arrival, Lanes, Trail, each_lane};
use super::walk_tables::{Known, NameId, Tables};
use super::{Index, SymbolId, Test};
use crate::engine::syntax::facts::SymbolKind;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// An import that a name was resolved through. Its own uses are not followed.
    Passed,
    Own,
    WithMembers,
}

/// The symbols that one test, or the start-up code, reaches.
pub struct Reached<'a> {
    graph: &'a Graph,
    /// For each node, its 1-based index in `order`, or 0 if it was not reached.
    places: Vec<u32>,
    trail: Trail,
    order: Vec<SymbolId>,
}

impl Reached<'_> {
    /// The number of steps from a starting point.
    pub fn distance(&self, symbol: SymbolId) -> Option<u32> {
        (self.chain(symbol).len() as u32).checked_sub(1)
    }

    /// The symbols from this one back to a starting point. Empty if it was not reached.
    pub fn chain(&self, symbol: SymbolId) -> Vec<SymbolId> {
        let arrival = self.places[self.graph.node(symbol) as usize].checked_sub(1);
        arrival.into_iter().flat_map(|arrival| self.trail.chain(arrival, 0)).collect()
    }

    /// In the order in which they were found, which is roughly nearest first.
    pub fn symbols(&self) -> &[SymbolId] {
        &self.order
    }
}

impl Index {
    pub(super) fn exact(&self) -> &Tables {
        self.exact.get_or_init(|| Tables::new(self))
    }

    pub(super) fn call_graph(&self) -> &CallGraph {
        self.calls.get_or_init(|| CallGraph::new(self, self.exact()))
    }

    pub fn symbol_of(&self, position: Position) -> SymbolId {
        SymbolId { file: position.file, symbol: self.facts(position.file).symbol_at_byte(position.byte) }
    }

    /// Returns the symbols that a test can run, including through its hooks, its fixtures and the endpoints that it
    /// requests.
    pub fn reached_from_test(&self, test: &Test) -> Reached<'_> {
        let mut walk = Walk::new(self, false);
        walk.run([test.symbol]);
        walk.run(Some(test.suite).filter(|suite| suite.symbol != 0));
        let requested = self.endpoints_requested_by(walk.trail.arrivals.iter().map(|arrival| arrival.symbol));
        walk.run(requested.into_iter().flat_map(|endpoint| self.starting_points(endpoint)));
        walk.run([SymbolId::module(test.suite.file)].map(|module| walk.ambient_of(module)).concat());
        walk.into_reached()
    }

    /// Returns the symbols that a test can run directly, without sending an HTTP request or loading a module.
    pub fn reached_by_test_code(&self, test: &Test) -> Reached<'_> {
        let mut walk = Walk::new(self, false);
        walk.run([test.symbol].into_iter().chain(Some(test.suite).filter(|suite| suite.symbol != 0)));
        walk.into_reached()
    }

    /// Whether a test can call a function or use a type of production code directly. Sending an HTTP request or loading
    /// a module does not count.
    pub fn runs_production_code(&self, test: &Test) -> bool {
        let is_code = |id| !matches!(self.symbol(id).kind, SymbolKind::Value | SymbolKind::Import);
        self.reached_by_test_code(test).symbols().iter().any(|&id| is_code(id) && !self.serves_tests(id))
    }

    /// Returns the code that can run when these endpoints handle a request. An endpoint's lane is its index in
    /// `endpoints`.
    pub(super) fn trail_from_endpoints(&self, endpoints: &[&Endpoint]) -> Trail {
        let mut walk = Walk::new(self, true);
        walk.calls = Some(self.call_graph());
        for (lane, endpoint) in endpoints.iter().enumerate() {
            walk.start_request(1 << lane, endpoint);
        }
        walk.finish();
        walk.start_guessing();
        for (lane, endpoint) in endpoints.iter().enumerate() {
            for start in self.starting_points(endpoint) {
                walk.reach(walk.graph.node(start), Depth::WithMembers, 1 << lane, None);
            }
        }
        walk.finish();
        walk.trail
    }

    /// Whether the test code in `callers` refers to the function by name, or reaches it through the call graph.
    pub fn is_called_from(&self, callers: &[SymbolId], function: SymbolId) -> bool {
        let name = self.symbol(function).name;
        let mut walk = Walk::new(self, false);
        walk.calls = Some(self.call_graph());
        walk.run(callers.iter().copied());
        walk.visit(self.graph().node(function)).is_some()
            || callers.iter().any(|&caller| self.uses_member(caller, name))
    }

    /// Returns the symbols that these start-up symbols can run or pass to a library, excluding the handlers that they
    /// register.
    pub(super) fn reached_from_start_up(&self, starts: Vec<SymbolId>) -> Reached<'_> {
        let mut walk = Walk::new(self, true);
        walk.run(starts);
        walk.into_reached()
    }

    fn starting_points(&self, endpoint: &Endpoint) -> impl Iterator<Item = SymbolId> {
        endpoint
            .handlers
            .iter()
            .chain(&endpoint.guards)
            .map(|&position| self.symbol_of(position))
            .filter(|id| id.symbol != 0)
    }

    /// The class that serves an endpoint, if it has one.
    pub(super) fn view_of(&self, endpoint: &Endpoint) -> Option<SymbolId> {
        let first = endpoint.handlers.first().map(|&position| self.symbol_of(position));
        first.filter(|&id| self.symbol(id).kind == SymbolKind::Type)
    }
}

/// The walk's state for one symbol.
struct SymbolState {
    node: Node,
    /// For each depth, the lanes that have reached it.
    reached: [Lanes; 3],
    /// For each depth, the lanes for which the symbol's edges have not been followed yet.
    pending: [Lanes; 3],
    latest_arrival: Option<u32>,
}

/// The walk's state for one method name.
#[derive(Default)]
struct Naming {
    used: Lanes,
    /// The first symbol to use the name, in each of those lanes.
    callers: Vec<(Node, Lanes)>,
    /// The methods with this name whose type has been reached, each with the lanes in which the name has not been used
    /// yet.
    awaiting: Vec<(Node, Lanes)>,
}

struct Walk<'a> {
    index: &'a Index,
    graph: &'a Graph,
    tables: &'a Tables,
    /// Set while the walk follows only the call graph.
    calls: Option<&'a CallGraph>,
    /// The walk starts at endpoints, so it skips test code and the other routes of the same router.
    serves_endpoint: bool,
    /// The view class that serves each lane's endpoint, if there is one. Indexed by lane.
    views: Vec<Option<Node>>,
    /// The lanes of the requests that may write.
    writing: Lanes,
    /// For each node, its 1-based index in `visits`, or 0 if it was not reached.
    places: Vec<u32>,
    visits: Vec<SymbolState>,
    trail: Trail,
    /// The pending work: the index of a visit, and the depth to which its symbol must be followed.
    queue: VecDeque<(usize, Depth)>,
    names: FxHashMap<NameId, Naming>,
    /// For each type, the calls that are followed only after that type is used. Each entry holds the called method, the
    /// caller and the caller's lanes.
    conditional: FxHashMap<Node, Vec<(Node, Node, Lanes)>>,
}

impl<'a> Walk<'a> {
    fn new(index: &'a Index, serves_endpoint: bool) -> Self {
        let tables = index.exact();
        Self {
            index,
            graph: index.graph(),
            tables,
            calls: None,
            serves_endpoint,
            views: Vec::new(),
            writing: 0,
            places: vec![0; tables.symbols.len()],
            visits: Vec::new(),
            trail: Trail::default(),
            queue: VecDeque::new(),
            names: FxHashMap::default(),
            conditional: FxHashMap::default(),
        }
    }

    /// Converts the result to a `Reached`. This is only for a single-lane walk, in which each symbol has one arrival.
    fn into_reached(self) -> Reached<'a> {
        let order = self.trail.arrivals.iter().map(|arrival| arrival.symbol).collect();
        Reached { graph: self.graph, places: self.places, trail: self.trail, order }
    }

    fn known(&self, node: Node) -> &'a Known {
        &self.tables.symbols[node as usize]
    }

    fn visit(&self, node: Node) -> Option<&SymbolState> {
        self.visits.get(self.places[node as usize].checked_sub(1)? as usize)
    }

    fn run(&mut self, starts: impl IntoIterator<Item = SymbolId>) {
        starts.into_iter().for_each(|start| self.reach(self.graph.node(start), Depth::WithMembers, 1, None));
        self.finish();
    }

    fn start_request(&mut self, lane: Lanes, endpoint: &Endpoint) {
        let (index, graph) = (self.index, self.graph);
        let view = index.view_of(endpoint);
        self.views.push(view.map(|view| graph.node(view)));
        if !matches!(endpoint.method.as_str(), "GET" | "HEAD" | "OPTIONS") {
            self.writing |= lane;
        }
        let view_and_bases = view.map(|view| index.with_bases(view)).unwrap_or_default();
        for start in index.starting_points(endpoint) {
            let node = graph.node(start);
            let known = self.known(node);
            let parent = graph.node(SymbolId { symbol: index.symbol(start).parent, ..start });
            // A route lists all methods of its view class, but a helper method runs only if something calls it.
            let is_idle = known.kind == SymbolKind::Method
                && !known.is_handler
                && view_and_bases.contains(&parent)
                && (known.requires_name_use || self.writing & lane == 0 && is_for_writing(index, start));
            if is_idle {
                continue;
            }
            self.reach(node, Depth::WithMembers, lane, None);
            if matches!(known.kind, SymbolKind::Type | SymbolKind::Value) && Some(start) != view {
                self.follow_calls(node, &members_run_with(index, node, true), lane);
            }
        }
    }

    /// Starts the walk's second phase, which also follows guessed links. Every symbol reached so far is queued again.
    fn start_guessing(&mut self) {
        self.calls = None;
        self.trail.direct = self.trail.arrivals.len();
        for (place, visit) in self.visits.iter_mut().enumerate() {
            visit.pending = visit.reached;
            self.queue.extend([(place, Depth::Own), (place, Depth::WithMembers)]);
        }
    }

    fn finish(&mut self) {
        while let Some((place, depth)) = self.queue.pop_front() {
            let node = self.visits[place].node;
            let lanes = std::mem::take(&mut self.visits[place].pending[depth as usize]);
            match (self.calls, depth) {
                _ if lanes == 0 => {}
                (Some(calls), Depth::Own) => {
                    self.follow_calls(node, calls.of(self.index, node), lanes);
                    for (method, caller, waiting) in self.conditional.get(&node).cloned().unwrap_or_default() {
                        self.reach(method, Depth::WithMembers, lanes & waiting, Some(caller));
                    }
                }
                (Some(_), _) => {
                    self.follow_calls(node, &members_run_with(self.index, node, false), lanes);
                    for base in self.graph.linked(node, Link::Inherits) {
                        self.reach(base, Depth::WithMembers, lanes, Some(node));
                    }
                }
                (None, Depth::Own) => self.follow_uses(node, lanes),
                (None, _) => self.follow_members(node, lanes),
            }
        }
    }

    /// The hooks and automatic fixtures of a test file and of the files that the runner loads for it.
    fn ambient_of(&self, module: SymbolId) -> Vec<SymbolId> {
        let setup = self.index.layout(module.file).map(|layout| layout.setup_files(module.file)).unwrap_or_default();
        let modules = setup.into_iter().map(SymbolId::module).chain([module]);
        let used = modules.flat_map(|module| self.graph.linked(self.graph.node(module), Link::Reads));
        used.filter_map(|node| self.graph.symbol(node)).collect()
    }

    fn reach(&mut self, node: Node, depth: Depth, lanes: Lanes, from: Option<Node>) {
        if self.visit(node).map_or(0, |visit| visit.reached[depth as usize]) & lanes == lanes {
            return;
        }
        let known = self.known(node);
        if self.serves_endpoint
            && known.is_test_code
            && from.is_some_and(|from| self.known(from).id.file != known.id.file)
        {
            return;
        }
        if self.places[node as usize] == 0 {
            self.visits.push(SymbolState { node, reached: [0; 3], pending: [0; 3], latest_arrival: None });
            self.places[node as usize] = self.visits.len() as u32;
        }
        let from = from.and_then(|from| self.visit(from)?.latest_arrival);
        let place = self.places[node as usize] as usize - 1;
        let visit = &mut self.visits[place];
        let new = lanes & !visit.reached[Depth::Passed as usize];
        if new != 0 {
            let earlier = visit.latest_arrival.replace(self.trail.arrivals.len() as u32);
            self.trail.arrivals.push(Arrival { symbol: known.id, lanes: new, from, earlier });
            visit.reached[Depth::Passed as usize] |= new;
        }
        for step in [Depth::Own, Depth::WithMembers].into_iter().filter(|&step| step <= depth) {
            let new = lanes & !visit.reached[step as usize];
            if new != 0 && visit.pending[step as usize] == 0 {
                self.queue.push_back((place, step));
            }
            visit.reached[step as usize] |= new;
            visit.pending[step as usize] |= new;
        }
    }

    /// Whether a symbol only registers a handler, and does not call it.
    fn only_registers(&self, user: Node, used: Node) -> bool {
        let user = self.known(user);
        self.serves_endpoint && user.is_registration && !user.is_handler && self.known(used).is_handler
    }

    fn follow_calls(&mut self, from: Node, calls: &[Call], lanes: Lanes) {
        for call in calls {
            let allowed = match call.condition {
                _ if self.only_registers(from, call.to) => continue,
                Condition::Always => lanes,
                Condition::Writing => lanes & self.writing,
                Condition::Uses(owner) => {
                    let using = self.visit(owner).map_or(0, |visit| visit.reached[Depth::Own as usize]);
                    if lanes & !using != 0 {
                        self.conditional.entry(owner).or_default().push((call.to, from, lanes & !using));
                    }
                    lanes & using
                }
            };
            self.reach(call.to, call.depth, allowed, Some(from));
        }
    }

    fn follow_uses(&mut self, from: Node, lanes: Lanes) {
        let user = self.known(from);
        if user.id.symbol == 0 && self.index.source(user.id.file).is_some() {
            return;
        }
        for &node in self.tables.rendered.get(&from).filter(|_| self.serves_endpoint).into_iter().flatten() {
            self.reach(node, Depth::WithMembers, lanes, Some(from));
        }
        for call in self.tables.handler_calls.get(&from).filter(|_| self.serves_endpoint).into_iter().flatten() {
            let mut left = lanes;
            while let Some(lane) = each_lane(left).next() {
                let view_in = |lane: usize| self.views.get(lane).copied().flatten();
                let view = view_in(lane);
                let alike: Lanes = each_lane(left).filter(|&other| view_in(other) == view).map(|it| 1 << it).sum();
                for method in call.targets(self.index, view) {
                    self.reach(method, Depth::WithMembers, alike, Some(from));
                }
                left &= !alike;
            }
        }
        for &(node, link) in self.graph.uses(from) {
            let Some(used) = self.tables.symbols.get(node as usize) else { continue };
            let depth = match link {
                Link::MayRead | Link::Loads | Link::Member | Link::Extension | Link::Subtype => continue,
                _ if self.only_registers(from, node) => continue,
                Link::Reads | Link::Inherits => Depth::WithMembers,
                // A method may call the other methods of its type.
                Link::Enclosed if used.kind == SymbolKind::Type => Depth::WithMembers,
                Link::Enclosed => Depth::Own,
                Link::Alias => Depth::Passed,
            };
            self.reach(node, depth, lanes, Some(from));
        }
        if user.kind == SymbolKind::Method && self.index.symbol(user.id).parent != 0 {
            let owner = SymbolId { symbol: self.index.symbol(user.id).parent, ..user.id };
            self.reach(self.graph.node(owner), Depth::WithMembers, lanes, Some(from));
        }
        for &name in &self.tables.used_names[user.used_names.start as usize..user.used_names.end as usize] {
            self.use_name(name, from, lanes);
        }
    }

    fn use_name(&mut self, name: NameId, caller: Node, lanes: Lanes) {
        let naming = self.names.entry(name).or_default();
        let new = lanes & !naming.used;
        if new == 0 {
            return;
        }
        naming.used |= new;
        naming.callers.push((caller, new));
        let mut awaiting = std::mem::take(&mut naming.awaiting);
        awaiting.retain_mut(|(method, waiting)| {
            self.reach(*method, Depth::WithMembers, *waiting & new, Some(caller));
            *waiting &= !new;
            *waiting != 0
        });
        self.names.entry(name).or_default().awaiting = awaiting;
    }

    fn follow_members(&mut self, owner: Node, lanes: Lanes) {
        let is_open = self.graph.open_types.contains(&owner);
        for &(node, link) in self.graph.uses(owner) {
            let is_member = matches!(link, Link::Member | Link::Extension | Link::Subtype);
            let Some(member) = self.tables.symbols.get(node as usize).filter(|_| is_member) else { continue };
            if self.serves_endpoint && member.is_apart {
                continue;
            }
            let Some(name) = member.name.filter(|_| member.requires_name_use && !is_open) else {
                self.reach(node, Depth::WithMembers, lanes, Some(owner));
                continue;
            };
            let naming = self.names.entry(name).or_default();
            if lanes & !naming.used != 0 {
                naming.awaiting.push((node, lanes & !naming.used));
            }
            for at in 0..naming.callers.len() {
                let (caller, calling) = self.names[&name].callers[at];
                self.reach(node, Depth::WithMembers, lanes & calling, Some(caller));
            }
        }
    }
}
