//! Builds the graph: first each file's edges in parallel, then the edges that need the whole repository.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::graph::{Adjacency, Edge, Graph, Link, Node, Numbering, closure};
use super::names::Names;
use super::{Index, SymbolId, link_store};
use crate::engine::languages::{CONVENTIONS, LANGUAGES};
use crate::engine::syntax::ancillary;
use crate::engine::syntax::facts::{Name, Role, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::starts_with_any;

/// Repository-wide data that is needed to link any single file.
pub(super) struct Shared<'a> {
    pub names: &'a Names,
    pub numbering: Numbering,
    /// Indexed by file.
    pub is_test_code: Vec<bool>,
    /// Indexed by node.
    pub is_test: Vec<bool>,
    pub fixtures: FxHashMap<Name, Vec<SymbolId>>,
    /// The methods with distinctive names, by language and name. `None` if several methods share the name.
    pub distinctive_methods: FxHashMap<(usize, Name), Option<SymbolId>>,
    /// The models that each reverse relation leads to, by language, kind of use and name.
    pub reverse_relations: FxHashMap<(usize, Role, Name), Vec<SymbolId>>,
    /// All types, by language and name.
    types: OnceLock<FxHashMap<(usize, Name), Vec<SymbolId>>>,
    first_extra_node: Node,
}

impl<'a> Shared<'a> {
    fn new(index: &'a Index) -> Self {
        let files = || (0..index.sources.len() as u32).map(FileId);
        let mut starts = vec![0];
        files().for_each(|file| starts.push(starts[file.0 as usize] + index.facts(file).symbols.len() as u32));
        let numbering = Numbering(starts);
        let mut shared = Self {
            names: index.names(),
            is_test_code: files().map(|file| index.source(file).is_some() && index.is_test_code(file)).collect(),
            is_test: vec![false; numbering.symbols() as usize],
            fixtures: FxHashMap::default(),
            distinctive_methods: FxHashMap::default(),
            reverse_relations: FxHashMap::default(),
            types: OnceLock::new(),
            first_extra_node: numbering.symbols() + index.tests().len() as u32,
            numbering,
        };
        index.tests().iter().for_each(|test| shared.is_test[shared.numbering.node(test.symbol) as usize] = true);
        files().for_each(|file| shared.register(index, file));
        shared
    }

    fn register(&mut self, index: &Index, file: FileId) {
        let (Some(source), facts) = (index.source(file), index.facts(file)) else { return };
        for (at, symbol) in (0..).zip(&facts.symbols) {
            let id = SymbolId { file, symbol: at };
            for (role, name) in facts.reverse_relations(at) {
                self.reverse_relations.entry((source.language, role, name)).or_default().push(id);
            }
            if symbol.traits.contains(Traits::FIXTURE) {
                self.fixtures.entry(symbol.name).or_default().push(id);
            } else if symbol.kind == SymbolKind::Method
                && !self.is_test_code[file.0 as usize]
                && is_distinctive(facts.label(at))
            {
                self.distinctive_methods
                    .entry((source.language, symbol.name))
                    .and_modify(|known| *known = None)
                    .or_insert(Some(id));
            }
        }
    }

    pub fn types_named(&self, index: &Index, language: usize, name: Name) -> &[SymbolId] {
        let gather = || {
            let mut types: FxHashMap<_, Vec<SymbolId>> = FxHashMap::default();
            for (file, source) in index.sources().filter_map(|file| Some((file, index.source(file)?))) {
                for id in index.symbols_of(file).filter(|&id| index.symbol(id).kind == SymbolKind::Type) {
                    types.entry((source.language, index.symbol(id).name)).or_default().push(id);
                }
            }
            types
        };
        self.types.get_or_init(gather).get(&(language, name)).map_or(&[], Vec::as_slice)
    }

    /// Returns the "any module" node of a language. It represents every module that may be loaded dynamically by name:
    /// production code, and test helpers that nothing imports.
    pub fn any_module(&self, language: usize) -> Node {
        self.first_extra_node + language as u32
    }
}

/// Whether a method name is distinctive enough that a library is unlikely to use it too. It must be long, have several
/// words, and not be a conversion or accessor.
fn is_distinctive(name: &str) -> bool {
    let inner = name.rsplit('.').next().unwrap_or(name).trim_matches('_');
    let has_words = inner.contains('_') || inner.chars().skip(1).any(char::is_uppercase);
    has_words
        && inner.len() >= 10
        && !starts_with_any(name, CONVENTIONS.reserved_name_prefixes)
        && !starts_with_any(inner, CONVENTIONS.conversion_prefixes)
}

pub(super) fn build(index: &Index) -> Graph {
    // Much of `Shared::new` is single-threaded, so load the cache meanwhile. Use a separate thread, since a pool thread
    // could deadlock waiting for its own work.
    let (stored, shared) = std::thread::scope(|threads| {
        let (stored, shared) = (threads.spawn(|| link_store::load(index)), Shared::new(index));
        (stored.join().unwrap_or_default(), shared)
    });
    let sources: Vec<FileId> = index.sources().collect();
    let (mut edges, open_types): (Vec<Vec<Edge>>, Vec<Vec<Node>>) =
        link_store::links(index, &shared, &sources, stored).into_iter().map(|at| (at.edges, at.open_types)).unzip();
    let nodes = shared.any_module(LANGUAGES.len());
    let (own_users, (usage, whole_repository)) = rayon::join(
        || Adjacency::of_users(nodes, &edges),
        || {
            let usage = Usage::new(index, &shared, &sources, &edges);
            let found = [
                test_edges(index, &shared),
                unknown_edges(index, &shared, &usage),
                subtype_hook_edges(index, &shared, &usage),
                structural_edges(index, &shared, &sources, &edges),
            ];
            (usage, found)
        },
    );
    let users = [own_users, Adjacency::of_users(nodes, &whole_repository)];
    edges.extend(whole_repository);
    let sizes = (index.tests().len() as u32, nodes);
    let is_used = usage.by_language.iter().map(Option::is_some).collect();
    Graph::new(shared.numbering, sizes, edges, users, is_used, open_types.into_iter().flatten().collect())
}

/// A summary of which symbols and files are used, taken from the per-file edges.
struct Usage {
    /// By node: whether any symbol names it.
    is_named: Vec<bool>,
    /// For each file, the language of another file that uses it, if any does.
    by_language: Vec<Option<usize>>,
    inheritance: Vec<Edge>,
    extensions: Vec<Edge>,
}

impl Usage {
    fn new(index: &Index, shared: &Shared, sources: &[FileId], edges: &[Vec<Edge>]) -> Self {
        let files = index.sources.len();
        let file_of = shared.numbering.file_of_each_node();
        let mut usage = Self {
            is_named: vec![false; file_of.len()],
            by_language: vec![None; files],
            inheritance: Vec::new(),
            extensions: Vec::new(),
        };
        for (&user, edges) in sources.iter().zip(edges) {
            let language = index.source(user).map(|source| source.language);
            for edge in edges.iter().filter(|edge| !matches!(edge.link, Link::Member | Link::MayRead)) {
                if edge.link == Link::Extension {
                    usage.extensions.push(*edge);
                    continue;
                }
                let Some(&used) = file_of.get(edge.to as usize) else { continue };
                usage.is_named[edge.to as usize] |= matches!(edge.link, Link::Reads | Link::Inherits);
                if edge.link == Link::Inherits {
                    usage.inheritance.push(*edge);
                }
                if used != user.0 || edge.link == Link::Subtype {
                    usage.by_language[used as usize] = language;
                }
            }
        }
        usage
    }
}

fn test_edges(index: &Index, shared: &Shared) -> Vec<Edge> {
    let (node, mut edges) = (|id| shared.numbering.node(id), Vec::with_capacity(3 * index.tests().len()));
    for (from, test) in (shared.numbering.symbols()..).zip(index.tests()) {
        edges.push(Edge { from, to: node(test.symbol), link: Link::Reads });
        edges.push(Edge { from, to: node(SymbolId::module(test.suite.file)), link: Link::Loads });
        if index.symbol(test.suite).kind == SymbolKind::Type {
            let around = index.facts(test.suite.file).lineage(test.suite.symbol);
            edges.extend(around.map(|symbol| Edge {
                from,
                to: node(SymbolId { symbol, ..test.suite }),
                link: Link::Reads,
            }));
        }
    }
    edges
}

/// Adds conservative `MayRead` edges for code whose users or dependencies are unknown.
fn unknown_edges(index: &Index, shared: &Shared, usage: &Usage) -> Vec<Edge> {
    let (mut edges, mut bindings) = (Vec::new(), Vec::new());
    let mut may_read = |from, to| edges.push(Edge { from, to, link: Link::MayRead });
    for file in (0..index.sources.len() as u32).map(FileId) {
        let (at, module) = (file.0 as usize, shared.numbering.node(SymbolId::module(file)));
        let Some(source) = index.source(file) else {
            // This file is not parsed, and another unparsed file may import it too.
            if let Some(language) = usage.by_language[at] {
                may_read(shared.any_module(language), module);
                if CONVENTIONS.embedding_extensions.contains(&index.path(file).extension()) {
                    may_read(module, shared.any_module(language));
                }
            }
            continue;
        };
        if source.parsed.unreadable.is_some() {
            may_read(module, shared.any_module(source.language));
        }
        let is_test_code = shared.is_test_code[at];
        let is_loadable =
            !is_test_code || usage.by_language[at].is_none() && index.tests_in(index.path(file)).is_empty();
        if is_loadable && ancillary::site_of(index.snapshot(), index.path(file)).is_none() {
            may_read(shared.any_module(source.language), module);
        }
        // A symbol that nothing refers to may still run: its decorator may register it, or the runner may call it.
        let layout = index.layout_of(source.language);
        let is_setup = layout.setup().is_some_and(|setup| setup.is_setup(file));
        let fixtures = layout.fixtures();
        for (node, symbol) in (module..).zip(&source.parsed.facts.symbols).filter(|(_, symbol)| symbol.parent == 0) {
            let is_handed_over = match symbol.kind {
                _ if symbol.traits.contains(Traits::FIXTURE) => false,
                SymbolKind::Function | SymbolKind::Value if is_setup => true,
                _ => symbol.traits.contains(Traits::DECORATED) && !is_test_code,
            };
            let is_for_all =
                || fixtures.is_some_and(|fixtures| fixtures.is_fixture_for_all(source.parsed.facts.text(symbol.label)));
            if symbol.traits.contains(Traits::BINDS_LANGUAGE) && bindings.last() != Some(&(module, source.language)) {
                bindings.push((module, source.language));
            }
            if is_handed_over && !usage.is_named[node as usize]
                || symbol.traits.contains(Traits::FIXTURE) && is_for_all()
            {
                may_read(module, node);
            }
        }
    }
    // Other languages import a native binding under a name set by its build, so link all their tests to it.
    for (binding, language) in bindings {
        let is_foreign = |file: &FileId| index.source(*file).is_some_and(|source| source.language != language);
        for file in index.sources().filter(is_foreign).filter(|&file| !index.tests_in(index.path(file)).is_empty()) {
            may_read(shared.numbering.node(SymbolId::module(file)), binding);
        }
    }
    edges
}

/// Adds edges for metaclasses and subclass hooks, which run when a subclass is defined and may register it in a table.
fn subtype_hook_edges(index: &Index, shared: &Shared, usage: &Usage) -> Vec<Edge> {
    let has_hook =
        |node| shared.numbering.symbol(node).is_some_and(|id| index.symbol(id).traits.contains(Traits::HOOKS_SUBTYPES));
    let mut subclasses: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
    usage.inheritance.iter().for_each(|edge| subclasses.entry(edge.to).or_default().push(edge.from));
    let with_subclasses =
        |types: Vec<Node>| closure(types, |node| subclasses.get(&node).into_iter().flatten().copied());
    let on_load = |to: Node| {
        let from = shared.numbering.node(SymbolId::module(shared.numbering.symbol(to)?.file));
        Some(Edge { from, to, link: Link::Loads })
    };
    let hooks = usage.inheritance.iter().flat_map(|edge| [edge.from, edge.to]).filter(|&node| has_hook(node));
    let mut edges: Vec<Edge> = with_subclasses(hooks.collect()).into_iter().filter_map(on_load).collect();
    for entry in usage.extensions.iter().filter(|edge| has_hook(edge.to)) {
        edges.extend(with_subclasses(vec![entry.to]).into_iter().map(|to| Edge { to, ..*entry }));
    }
    edges.sort_unstable();
    edges
}

/// In languages with structural typing, such as Go, links each interface to every type that has its methods.
fn structural_edges(index: &Index, shared: &Shared, sources: &[FileId], edges: &[Vec<Edge>]) -> Vec<Edge> {
    let is_structural = |file| index.language(file).is_some_and(|language| language.has_structural_interfaces());
    let symbol = |node| shared.numbering.symbol(node).map(|id| index.symbol(id));
    let members = sources.iter().zip(edges).filter(|(file, _)| is_structural(**file)).flat_map(|(_, edges)| edges);
    let mut methods: Vec<(Node, Name)> = (members.filter(|edge| {
        edge.link == Link::Member && symbol(edge.from).is_some_and(|owner| owner.kind == SymbolKind::Type)
    }))
    .filter_map(|edge| Some((edge.from, symbol(edge.to).filter(|member| member.kind == SymbolKind::Method)?.name)))
    .collect();
    methods.sort_unstable();
    let is_interface = |node| symbol(node).is_some_and(|owner| owner.traits.contains(Traits::ABSTRACT));
    let mut owners: FxHashMap<Name, Vec<Node>> = FxHashMap::default();
    for &(owner, name) in methods.iter().filter(|(owner, _)| !is_interface(*owner)) {
        owners.entry(name).or_default().push(owner);
    }
    let mut found = Vec::new();
    for required in methods.chunk_by(|a, b| a.0 == b.0).filter(|required| is_interface(required[0].0)) {
        let candidates = required
            .iter()
            .map(|(_, name)| owners.get(name).map_or(&[][..], Vec::as_slice))
            .min_by_key(|owners| owners.len());
        let satisfies =
            |&&owner: &&Node| required.iter().all(|&(_, name)| methods.binary_search(&(owner, name)).is_ok());
        let implementations = candidates.unwrap_or_default().iter().filter(satisfies);
        found.extend(implementations.map(|&to| Edge { from: required[0].0, to, link: Link::Subtype }));
    }
    found
}
