//! Matches tests to the endpoints that they exercise: by URL, by route name, or by a direct call to the handler.

use rustc_hash::FxHashMap;

use super::endpoints::Endpoint;
use super::graph::{Edge, Link};
use super::walk_tables::member_names;
use super::{Index, SymbolId, Test};
use crate::engine::syntax::facts::{LiteralKind, SymbolKind};

/// The URLs written in test code, matched with the endpoints.
#[derive(Default)]
pub(super) struct Requests {
    /// For each endpoint's name, the symbols that request it.
    requesters: FxHashMap<String, Vec<SymbolId>>,
    /// For each symbol, the indices of the endpoints that it requests.
    requested: FxHashMap<SymbolId, Vec<usize>>,
}

impl Requests {
    fn new(index: &Index) -> Self {
        let (endpoints, mut requests) = (&index.routes().endpoints, Self::default());
        let routes: Vec<Vec<&str>> = endpoints.iter().map(|endpoint| segments(&endpoint.path)).collect();
        let mut known: FxHashMap<(LiteralKind, &str), Vec<usize>> = FxHashMap::default();
        let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (at, endpoint) in endpoints.iter().enumerate() {
            for name in &endpoint.route_names {
                by_name.entry(name.as_str()).or_default().push(at);
            }
        }
        for file in index.sources().filter(|_| !endpoints.is_empty()) {
            let facts = index.facts(file);
            for literal in facts.literals.iter().filter(|literal| {
                matches!(literal.kind, LiteralKind::Url | LiteralKind::RouteName)
                    && index.serves_tests(SymbolId { file, symbol: literal.symbol })
            }) {
                let (target, symbol) = (facts.text(literal.text), SymbolId { file, symbol: literal.symbol });
                let find = || match literal.kind {
                    LiteralKind::RouteName => named(target, endpoints, &by_name),
                    _ => answering(target, endpoints, &routes),
                };
                for &endpoint in known.entry((literal.kind, target)).or_insert_with(find).iter() {
                    requests.requesters.entry(endpoints[endpoint].name()).or_default().push(symbol);
                    requests.requested.entry(symbol).or_default().push(endpoint);
                }
            }
        }
        requests
    }
}

pub(super) fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

/// Splits a literal into its HTTP method, if it has one, and its target.
fn split_method(literal: &str) -> (Option<&str>, &str) {
    literal.split_once(' ').map_or((None, literal), |(method, target)| (Some(method), target))
}

fn accepts(endpoint: &Endpoint, method: Option<&str>) -> bool {
    method.is_none_or(|method| [method, "ANY"].contains(&endpoint.method.as_str()))
}

/// Returns the endpoints whose route has the name in a literal.
fn named(literal: &str, endpoints: &[Endpoint], by_name: &FxHashMap<&str, Vec<usize>>) -> Vec<usize> {
    let (method, name) = split_method(literal);
    let mut found = by_name.get(name).cloned().unwrap_or_default();
    found.retain(|&at| accepts(&endpoints[at], method));
    found
}

/// Returns the endpoints that may match a URL. A looser match is tried only if the stricter ones find nothing.
fn answering(literal: &str, endpoints: &[Endpoint], routes: &[Vec<&str>]) -> Vec<usize> {
    let (method, url) = split_method(literal);
    let asked = segments(url.strip_prefix("{}").unwrap_or(url));
    let is_specific = asked.iter().any(|segment| !segment.contains("{}"));
    let exactly = |route: &[&str]| fits(&asked, route) && (is_specific || !url.starts_with("{}") || asked.is_empty());
    // The client may have a base URL, and the last parameter may match several segments.
    let as_ending = |route: &[&str]| {
        let ending = &route[route.len().saturating_sub(asked.len())..];
        is_specific && fits(&asked, ending) && asked.iter().zip(ending).any(|(asked, served)| asked == served)
    };
    let with_rest = |route: &[&str]| {
        route.last().is_some_and(|last| last.starts_with('{'))
            && asked.get(..route.len()).is_some_and(|start| fits(start, route))
    };
    let readings = [&exactly as &dyn Fn(&[&str]) -> bool, &as_ending, &with_rest];
    let mut found =
        readings.iter().map(|reading| (0..routes.len()).filter(|&at| reading(&routes[at])).collect::<Vec<_>>());
    let mut found = found.find(|found| !found.is_empty()).unwrap_or_default();
    found.retain(|&at| accepts(&endpoints[at], method));
    // Prefer `/books/{id}` for the URL `/books/{}`, and `/books/newest` for the URL `/books/newest`.
    let mismatches = |&at: &usize| {
        asked.iter().rev().zip(routes[at].iter().rev()).filter(|(a, b)| a.contains('{') != b.contains('{')).count()
    };
    let fewest = found.iter().map(mismatches).min();
    found.retain(|at| Some(mismatches(at)) == fewest);
    found
}

pub(super) fn fits(asked: &[&str], route: &[&str]) -> bool {
    let literal_start = |segment: &str| segment.find('{').map(|brace| segment[..brace].to_owned());
    asked.len() == route.len()
        && asked.iter().zip(route).all(|(asked, served)| match (literal_start(asked), literal_start(served)) {
            (None, None) => asked == served,
            (Some(start), None) => served.starts_with(&start),
            (None, Some(start)) => asked.starts_with(&start),
            (Some(_), Some(_)) => true,
        })
}

impl Index {
    fn requests(&self) -> &Requests {
        self.requests.get_or_init(|| Requests::new(self))
    }

    pub(super) fn endpoints_requested_by(&self, symbols: impl Iterator<Item = SymbolId>) -> Vec<&Endpoint> {
        let requested = symbols.filter_map(|symbol| self.requests().requested.get(&symbol));
        requested.flatten().map(|&at| &self.routes().endpoints[at]).collect()
    }

    /// The tests that request any endpoint's URL.
    pub fn tests_with_known_requests(&self) -> Vec<&Test> {
        self.tests_through_helpers(self.requests().requested.keys().copied())
    }

    /// The tests that request the endpoint's URL or call its handler, themselves or through helpers.
    pub fn tests_of_endpoint(&self, endpoint: &Endpoint) -> Vec<&Test> {
        let by_url = self.requests().requesters.get(&endpoint.name()).into_iter().flatten().copied();
        let callers =
            endpoint.handlers.last().into_iter().flat_map(|&handler| self.callers_in_tests(self.symbol_of(handler)));
        self.tests_through_helpers(by_url.chain(callers))
    }

    /// Returns the tests that use these test-code symbols, either directly or through other test code.
    fn tests_through_helpers(&self, symbols: impl Iterator<Item = SymbolId>) -> Vec<&Test> {
        self.tests_by_links(symbols, |link| link != Link::MayRead)
    }

    /// Like `tests_through_helpers`, but without the tests that depend on the symbols only by loading a module.
    pub fn tests_calling(&self, symbols: impl Iterator<Item = SymbolId>) -> Vec<&Test> {
        self.tests_by_links(symbols, |link| !matches!(link, Link::MayRead | Link::Loads))
    }

    fn tests_by_links(&self, symbols: impl Iterator<Item = SymbolId>, counts: fn(Link) -> bool) -> Vec<&Test> {
        let mut symbols = symbols.peekable();
        if symbols.peek().is_none() {
            return Vec::new();
        }
        let graph = self.graph();
        let within_tests =
            |edge: Edge| counts(edge.link) && graph.symbol(edge.from).is_none_or(|from| self.serves_tests(from));
        let spread = graph.spread(symbols.map(|symbol| graph.node(symbol)), within_tests);
        spread.tests(graph).into_iter().map(|(test, _)| &self.tests()[test]).collect()
    }

    fn callers_in_tests(&self, handler: SymbolId) -> Vec<SymbolId> {
        let (graph, symbol) = (self.graph(), self.symbol(handler));
        let readers = |of: SymbolId| {
            let users = graph.users(graph.node(of)).filter(|(_, link)| *link == Link::Reads);
            let users = users.filter_map(|&(node, _)| graph.symbol(node));
            users.filter(|&user| self.serves_tests(user) && self.symbol(user).kind != SymbolKind::Import)
        };
        let mut callers: Vec<SymbolId> = readers(handler).collect();
        if symbol.kind == SymbolKind::Method {
            let mut files: Vec<_> =
                readers(SymbolId { symbol: symbol.parent, ..handler }).map(|user| user.file).collect();
            files.dedup();
            for file in files {
                let facts = self.facts(file);
                let naming = (1..facts.symbols.len() as u32)
                    .filter(|&at| member_names(facts, at).any(|name| name == symbol.name));
                callers.extend(naming.map(|symbol| SymbolId { file, symbol }));
            }
        }
        callers
    }
}
