//! Walks the graph forwards to find exactly what one endpoint or test reaches, and by which path.
//!
//! A method is reached once its type has been reached and its name has been used, in either order.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::endpoints::{Endpoint, Position};
use super::graph::{Graph, Link, Node};
use super::walk_tables::{Known, NameId, Tables};
use super::{Index, SymbolId, Test};
use crate::engine::syntax::facts::SymbolKind;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    /// An import that a name was resolved through. Its own uses are not followed.
    Passed,
    Own,
    WithMembers,
}

struct Visit {
    depth: Depth,
    from: Option<Node>,
    distance: u32,
}

/// The symbols that were reached, and from where.
pub struct Reached<'a> {
    graph: &'a Graph,
    /// For each node, its 1-based index in `visits` and `order`, or 0 if it was not reached.
    places: Vec<u32>,
    visits: Vec<Visit>,
    order: Vec<SymbolId>,
}

impl Reached<'_> {
    fn visit(&self, node: Node) -> Option<&Visit> {
        self.visits.get(self.places[node as usize].checked_sub(1)? as usize)
    }

    /// The number of steps from a starting point.
    pub fn distance(&self, symbol: SymbolId) -> Option<u32> {
        self.visit(self.graph.node(symbol)).map(|visit| visit.distance)
    }

    /// In the order in which they were found, which is roughly nearest first.
    pub fn symbols(&self) -> &[SymbolId] {
        &self.order
    }

    /// Returns the path from the symbol back to a starting point.
    pub fn chain(&self, symbol: SymbolId) -> Vec<SymbolId> {
        let nodes = std::iter::successors(Some(self.graph.node(symbol)), |&node| self.visit(node)?.from);
        nodes.filter_map(|node| self.graph.symbol(node)).collect()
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
    pub fn reached_from_test(&self, test: &Test) -> Reached<'_> {
        let mut walk = Walk::new(self, false);
        walk.run([test.symbol]);
        walk.run(Some(test.suite).filter(|suite| suite.symbol != 0));
        let requested = self.endpoints_requested_by(&walk.reached);
        walk.run(requested.into_iter().flat_map(|endpoint| self.starting_points(endpoint)));
        walk.run([SymbolId::module(test.suite.file)].map(|module| walk.ambient_of(module)).concat());
        walk.reached
    }

    /// Whether a test can run a function or use a type of production code, other than by a request or by loading it.
    pub fn runs_production_code(&self, test: &Test) -> bool {
        let mut walk = Walk::new(self, false);
        walk.run([test.symbol].into_iter().chain(Some(test.suite).filter(|suite| suite.symbol != 0)));
        let is_code = |id| !matches!(self.symbol(id).kind, SymbolKind::Value | SymbolKind::Import);
        walk.reached.symbols().iter().any(|&id| is_code(id) && !self.serves_tests(id))
    }

    /// Returns the code that can run when the endpoint handles a request.
    pub fn reached_from_endpoint(&self, endpoint: &Endpoint) -> Reached<'_> {
        let mut walk = Walk::new(self, true);
        let first = endpoint.handlers.first().map(|&position| self.symbol_of(position));
        walk.view = first.filter(|&id| self.symbol(id).kind == SymbolKind::Type).map(|id| self.graph().node(id));
        walk.run(self.starting_points(endpoint));
        walk.reached
    }

    /// Returns what these symbols can run or hand to a library, apart from the handlers that they register.
    pub(super) fn reached_from_start_up(&self, starts: Vec<SymbolId>) -> Reached<'_> {
        let mut walk = Walk::new(self, true);
        walk.run(starts);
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

/// The walk's state for one method name.
#[derive(Default)]
struct Naming {
    /// The symbols that use the name. Of consecutive ones from the same file, only the first is kept.
    callers: Vec<Node>,
    /// The methods with this name whose types were reached, but that no likely caller has used yet.
    awaiting: Vec<Node>,
}

struct Walk<'a> {
    index: &'a Index,
    graph: &'a Graph,
    tables: &'a Tables,
    /// The walk starts at an endpoint, so it skips test code and the other routes of the same router.
    serves_endpoint: bool,
    /// The class that serves that endpoint, if it has one.
    view: Option<Node>,
    reached: Reached<'a>,
    /// Each symbol, and how deeply it is to be visited.
    pending: VecDeque<(Node, Depth)>,
    names: FxHashMap<NameId, Naming>,
    /// Pairs of a method and a caller that may mean another method of the same name. They are followed last, so that
    /// the reported chain uses a likelier caller if there is one.
    doubtful: VecDeque<(Node, Node)>,
}

impl<'a> Walk<'a> {
    fn new(index: &'a Index, serves_endpoint: bool) -> Self {
        let (graph, tables) = (index.graph(), index.exact());
        let reached = Reached { graph, places: vec![0; tables.symbols.len()], visits: Vec::new(), order: Vec::new() };
        let (pending, names, doubtful) = Default::default();
        Self { index, graph, tables, serves_endpoint, view: None, reached, pending, names, doubtful }
    }

    fn known(&self, node: Node) -> &'a Known {
        &self.tables.symbols[node as usize]
    }

    fn run(&mut self, starts: impl IntoIterator<Item = SymbolId>) {
        starts.into_iter().for_each(|start| self.reach(self.graph.node(start), Depth::WithMembers, None));
        while !self.pending.is_empty() {
            while let Some((node, depth)) = self.pending.pop_front() {
                match depth {
                    Depth::Own => self.follow_uses(node),
                    _ => self.follow_members(node),
                }
            }
            while let Some((method, caller)) = self.doubtful.pop_front() {
                self.reach(method, Depth::WithMembers, Some(caller));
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

    fn reach(&mut self, node: Node, depth: Depth, from: Option<Node>) {
        let known = self.known(node);
        if self.serves_endpoint
            && known.is_test_code
            && from.is_some_and(|from| self.known(from).id.file != known.id.file)
        {
            return;
        }
        if self.reached.places[node as usize] == 0 {
            let distance = from.and_then(|from| self.reached.visit(from)).map_or(0, |visit| visit.distance + 1);
            self.reached.order.push(known.id);
            self.reached.visits.push(Visit { depth: Depth::Passed, from, distance });
            self.reached.places[node as usize] = self.reached.visits.len() as u32;
        }
        let visit = &mut self.reached.visits[self.reached.places[node as usize] as usize - 1];
        for step in [Depth::Own, Depth::WithMembers] {
            if visit.depth < step && step <= depth {
                self.pending.push_back((node, step));
                visit.depth = step;
            }
        }
    }

    fn follow_uses(&mut self, from: Node) {
        let user = self.known(from);
        if user.id.symbol == 0 && self.index.source(user.id.file).is_some() {
            return;
        }
        for &node in self.tables.rendered.get(&from).filter(|_| self.serves_endpoint).into_iter().flatten() {
            self.reach(node, Depth::WithMembers, Some(from));
        }
        for call in self.tables.handler_calls.get(&from).filter(|_| self.serves_endpoint).into_iter().flatten() {
            for method in call.targets(self.index, self.view) {
                self.reach(method, Depth::WithMembers, Some(from));
            }
        }
        let only_registers = self.serves_endpoint && user.is_registration && !user.is_handler;
        for &(node, link) in self.graph.uses(from) {
            let Some(used) = self.tables.symbols.get(node as usize) else { continue };
            let depth = match link {
                _ if only_registers && used.is_handler => continue,
                Link::Reads | Link::Inherits => Depth::WithMembers,
                // A method may call the other methods of its type.
                Link::Enclosed if used.kind == SymbolKind::Type => Depth::WithMembers,
                Link::Enclosed => Depth::Own,
                Link::Alias => Depth::Passed,
                Link::MayRead | Link::Loads | Link::Member | Link::Extension | Link::Subtype => continue,
            };
            self.reach(node, depth, Some(from));
        }
        if user.kind == SymbolKind::Method && self.index.symbol(user.id).parent != 0 {
            let owner = SymbolId { symbol: self.index.symbol(user.id).parent, ..user.id };
            self.reach(self.graph.node(owner), Depth::WithMembers, Some(from));
        }
        for &name in &self.tables.used_names[user.used_names.start as usize..user.used_names.end as usize] {
            self.use_name(name, from);
        }
    }

    /// Whether `caller` probably means this method. Only an endpoint's chain is shown to users, so for tests any caller
    /// will do.
    fn is_likely(&self, caller: Node, method: Node) -> bool {
        let files = (self.known(caller).id.file, self.known(method).id.file);
        !self.serves_endpoint || files.0 == files.1 || self.tables.acquainted.contains(&files)
    }

    fn use_name(&mut self, name: NameId, caller: Node) {
        let (symbols, naming) = (&self.tables.symbols, self.names.entry(name).or_default());
        let (is_first, file_of) = (naming.callers.is_empty(), |node: Node| symbols[node as usize].id.file);
        if naming.callers.last().is_some_and(|&last| file_of(last) == file_of(caller)) {
            return;
        }
        naming.callers.push(caller);
        let mut awaiting = std::mem::take(&mut naming.awaiting);
        awaiting.retain(|&method| {
            if self.is_likely(caller, method) {
                self.reach(method, Depth::WithMembers, Some(caller));
            } else if is_first {
                self.doubtful.push_back((method, caller));
            }
            self.reached.visit(method).is_none_or(|visit| visit.depth < Depth::WithMembers)
        });
        if !awaiting.is_empty() {
            self.names.entry(name).or_default().awaiting = awaiting;
        }
    }

    fn follow_members(&mut self, owner: Node) {
        for &(node, link) in self.graph.uses(owner) {
            let is_member = matches!(link, Link::Member | Link::Extension | Link::Subtype);
            let Some(member) = self.tables.symbols.get(node as usize).filter(|_| is_member) else { continue };
            if self.serves_endpoint && member.is_apart {
                continue;
            }
            let naming = member.name.and_then(|name| self.names.get(&name));
            let callers = naming.map_or(&[][..], |naming| &naming.callers);
            let (first, likely) =
                (callers.first().copied(), callers.iter().copied().find(|&it| self.is_likely(it, node)));
            let needs_naming = member.needs_naming && !self.graph.open_types.contains(&owner);
            match member.name.filter(|_| likely.is_none() && needs_naming) {
                Some(name) => {
                    self.names.entry(name).or_default().awaiting.push(node);
                    self.doubtful.extend(first.map(|caller| (node, caller)));
                }
                None => self.reach(node, Depth::WithMembers, likely.or(Some(owner))),
            }
        }
    }
}
