//! The dependency graph of one commit, and how a change spreads backwards through it.

use std::collections::VecDeque;
use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::SymbolId;
use crate::engine::syntax::layout::FileId;

/// A node's index. Symbols come first, file by file, then the tests, then one "any module" node for each language.
pub(super) type Node = u32;

/// How much of a symbol a change affects. Each level includes the ones after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// Its own text changed.
    Changed,
    /// Its own code is affected, directly or through something that it uses.
    Own,
    /// One of its members, or something registered with it, is affected.
    Whole,
    /// One of its subtypes is affected.
    Family,
    Untouched,
}

/// Add a new kind to the list in `packed_edges` too, or links that use it are never read from the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    Reads,
    Inherits,
    /// Like `Reads`, but uncertain: the use goes through a computed name, or through a file that could not be parsed.
    MayRead,
    /// The name is resolved through this import.
    Alias,
    /// The source depends on the target's own code, but not on its members.
    Enclosed,
    /// Running the source runs the target's top-level code.
    Loads,
    Member,
    /// The target is registered with the source.
    Extension,
    Subtype,
}

impl Link {
    /// Returns the level at which the edge's target must be affected to affect its source, and the level that the
    /// source then gets.
    fn carries(self) -> (Level, Level) {
        match self {
            Self::Reads | Self::MayRead => (Level::Family, Level::Own),
            Self::Inherits => (Level::Whole, Level::Own),
            Self::Alias => (Level::Changed, Level::Own),
            Self::Enclosed | Self::Loads => (Level::Own, Level::Own),
            Self::Member | Self::Extension => (Level::Family, Level::Whole),
            Self::Subtype => (Level::Family, Level::Family),
        }
    }
}

/// `from` depends on `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    pub from: Node,
    pub to: Node,
    pub link: Link,
}

/// Edges grouped by one of their ends.
pub(super) struct Adjacency {
    starts: Vec<u32>,
    others: Vec<(Node, Link)>,
}

impl Adjacency {
    /// `ends` returns an edge's two nodes, with the one to group by first.
    fn new(nodes: usize, edges: &[Vec<Edge>], ends: impl Fn(&Edge) -> (Node, Node)) -> Self {
        let mut starts = vec![0_u32; nodes + 2];
        for edge in edges.iter().flatten() {
            starts[ends(edge).0 as usize + 2] += 1;
        }
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        let mut others = vec![(0, Link::Reads); starts[nodes + 1] as usize];
        for edge in edges.iter().flatten() {
            let (near, far) = ends(edge);
            let next = &mut starts[near as usize + 1];
            others[*next as usize] = (far, edge.link);
            *next += 1;
        }
        Self { starts, others }
    }

    /// For each node, those that depend on it.
    pub fn of_users(nodes: u32, edges: &[Vec<Edge>]) -> Self {
        Self::new(nodes as usize, edges, |edge| (edge.to, edge.from))
    }

    fn of(&self, node: Node) -> &[(Node, Link)] {
        &self.others[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}

/// The first node of each file's symbols, followed by the total number of symbols.
pub(super) struct Numbering(pub Vec<Node>);

impl Numbering {
    pub fn node(&self, id: SymbolId) -> Node {
        self.0[id.file.0 as usize] + id.symbol
    }

    pub fn symbol(&self, node: Node) -> Option<SymbolId> {
        let file = self.0.partition_point(|&start| start <= node) - 1;
        (node < self.symbols()).then(|| SymbolId { file: FileId(file as u32), symbol: node - self.0[file] })
    }

    pub fn file_of_each_node(&self) -> Vec<u32> {
        let mut files = Vec::with_capacity(self.symbols() as usize);
        (0..).zip(&self.0[1..]).for_each(|(file, &end)| files.resize(end as usize, file));
        files
    }

    pub fn symbols(&self) -> Node {
        self.0[self.0.len() - 1]
    }
}

pub(super) struct Graph {
    numbering: Numbering,
    tests: u32,
    nodes: usize,
    edges: Vec<Vec<Edge>>,
    /// The reverse edges in two tables, built in parallel: per-file edges, and edges that need the whole repository.
    users: [Adjacency; 2],
    uses: OnceLock<Adjacency>,
    /// For each file, whether another file uses it.
    pub is_used: Vec<bool>,
    /// The open types. A type is open if it has a base class outside the repository, since that class may call any of
    /// its methods.
    pub open_types: FxHashSet<Node>,
    open_hierarchies: OnceLock<FxHashSet<Node>>,
}

impl Graph {
    pub fn new(
        numbering: Numbering,
        (tests, nodes): (u32, u32),
        edges: Vec<Vec<Edge>>,
        users: [Adjacency; 2],
        is_used: Vec<bool>,
        open_types: FxHashSet<Node>,
    ) -> Self {
        let (uses, open_hierarchies) = Default::default();
        Self { numbering, tests, nodes: nodes as usize, edges, users, uses, is_used, open_types, open_hierarchies }
    }

    pub fn node(&self, id: SymbolId) -> Node {
        self.numbering.node(id)
    }

    pub fn symbol(&self, node: Node) -> Option<SymbolId> {
        self.numbering.symbol(node)
    }

    /// The node's index among the tests, if it is a test.
    pub fn test(&self, node: Node) -> Option<usize> {
        node.checked_sub(self.numbering.symbols()).filter(|&test| test < self.tests).map(|test| test as usize)
    }

    pub fn users(&self, node: Node) -> impl Iterator<Item = &(Node, Link)> {
        self.users[0].of(node).iter().chain(self.users[1].of(node))
    }

    pub fn uses(&self, node: Node) -> &[(Node, Link)] {
        self.uses.get_or_init(|| Adjacency::new(self.nodes, &self.edges, |edge| (edge.from, edge.to))).of(node)
    }

    /// The nodes that this one has an edge of one kind to.
    pub fn linked(&self, node: Node, wanted: Link) -> impl Iterator<Item = Node> {
        self.uses(node).iter().filter(move |(_, link)| *link == wanted).map(|&(used, _)| used)
    }

    pub fn with_subclasses(&self, types: impl IntoIterator<Item = Node>) -> FxHashSet<Node> {
        closure(types, |node| self.users(node).filter_map(by_inheritance))
    }

    /// The open types, their subclasses, and all the bases and mixins of those.
    pub fn open_hierarchies(&self) -> &FxHashSet<Node> {
        let bases = |node| self.uses(node).iter().filter_map(by_inheritance);
        self.open_hierarchies.get_or_init(|| closure(self.with_subclasses(self.open_types.iter().copied()), bases))
    }

    /// Follows a change to these nodes backwards, along the edges that `may_follow` allows.
    pub fn spread(&self, changed: impl Iterator<Item = Node>, may_follow: impl Fn(Edge) -> bool) -> Spread {
        self.spread_until(changed, may_follow, |_| false)
    }

    pub fn leads_to_a_test(&self, changed: impl Iterator<Item = Node>) -> bool {
        let is_test = |node| self.test(node).is_some();
        self.spread_until(changed, |_| true, is_test).touched().any(|(node, _)| is_test(node))
    }

    fn spread_until(
        &self,
        changed: impl Iterator<Item = Node>,
        may_follow: impl Fn(Edge) -> bool,
        is_enough: impl Fn(Node) -> bool,
    ) -> Spread {
        let mut spread = Spread { levels: vec![Level::Untouched; self.nodes], touched: Vec::new() };
        let mut pending: VecDeque<(Node, Node)> =
            changed.filter(|&node| spread.raise(node, Level::Changed, node)).map(|node| (node, node)).collect();
        while let Some((to, cause)) = pending.pop_front().filter(|&(node, _)| !is_enough(node)) {
            let level = spread.levels[to as usize];
            for &(from, link) in self.users(to) {
                let (needed, given) = link.carries();
                if level <= needed && may_follow(Edge { from, to, link }) && spread.raise(from, given, cause) {
                    pending.push_back((from, cause));
                }
            }
        }
        spread
    }
}

fn by_inheritance(&(other, link): &(Node, Link)) -> Option<Node> {
    (link == Link::Inherits).then_some(other)
}

/// Returns the start nodes and every node reachable from them through `next`.
pub(super) fn closure<N: Iterator<Item = Node>>(
    starts: impl IntoIterator<Item = Node>,
    next: impl Fn(Node) -> N,
) -> FxHashSet<Node> {
    let (mut pending, mut found) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(node) = pending.pop() {
        if found.insert(node) {
            pending.extend(next(node));
        }
    }
    found
}

/// What a change affects.
pub(super) struct Spread {
    levels: Vec<Level>,
    /// The affected nodes, nearest first, each with the changed node that affects it.
    touched: Vec<(Node, Node)>,
}

impl Spread {
    fn raise(&mut self, node: Node, level: Level, cause: Node) -> bool {
        let known = &mut self.levels[node as usize];
        if *known == Level::Untouched {
            self.touched.push((node, cause));
        }
        let is_news = level < *known;
        *known = level.min(*known);
        is_news
    }

    pub fn contains(&self, node: Node) -> bool {
        self.levels[node as usize] != Level::Untouched
    }

    pub fn touched(&self) -> impl Iterator<Item = (Node, Node)> {
        self.touched.iter().copied()
    }

    /// The indices of the affected tests in ascending order, each with the changed symbol that affects it.
    pub fn tests(&self, graph: &Graph) -> Vec<(usize, SymbolId)> {
        let mut tests: Vec<_> =
            self.touched().filter_map(|(node, cause)| Some((graph.test(node)?, graph.symbol(cause)?))).collect();
        tests.sort_unstable();
        tests
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NODES: u32 = 8;

    fn edges() -> impl Strategy<Value = Vec<Edge>> {
        use Link::*;
        let link =
            prop::sample::select(vec![Reads, Inherits, MayRead, Alias, Enclosed, Loads, Member, Extension, Subtype]);
        prop::collection::vec((0..NODES, 0..NODES, link).prop_map(|(from, to, link)| Edge { from, to, link }), 0..24)
    }

    fn reached(edges: &[Edge], changed: &[Node]) -> Vec<bool> {
        let parts = vec![edges[..edges.len() / 2].to_vec(), edges[edges.len() / 2..].to_vec()];
        let users = [0, 1].map(|part| Adjacency::of_users(NODES, &parts[part..=part]));
        let graph = Graph::new(Numbering(vec![0, NODES]), (0, NODES), parts, users, vec![], Default::default());
        let spread = graph.spread(changed.iter().copied(), |_| true);
        (0..NODES).map(|node| spread.contains(node)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn two_changes_reach_just_what_either_does_in_any_order(edges in edges(), a in 0..NODES, b in 0..NODES) {
            let either: Vec<bool> = reached(&edges, &[a]).iter().zip(reached(&edges, &[b])).map(|(a, b)| *a || b).collect();
            let reversed: Vec<Edge> = edges.iter().rev().copied().collect();
            prop_assert_eq!(reached(&edges, &[a, b]), either.clone());
            prop_assert_eq!(reached(&reversed, &[b, a]), either);
        }
    }
}
