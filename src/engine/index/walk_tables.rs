//! Lookup tables shared by all forward walks over one commit, precomputed so that each step is cheap.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Link, Node};
use super::handler_calls::{self, HandlerCall};
use super::rendering::Rendering;
use super::{Index, SymbolId};
use crate::engine::model::words::identifiers;
use crate::engine::syntax::facts::{Facts, Name, NoteKind, Receiver, Role, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

pub(super) struct Tables {
    /// Indexed by node.
    pub symbols: Vec<Known>,
    /// The member names that each symbol uses, concatenated. `Known::used_names` is a range in this list.
    pub used_names: Vec<NameId>,
    /// The pairs of files in which the first refers to something in the second.
    pub file_references: FxHashSet<(FileId, FileId)>,
    pub registrations: FxHashSet<SymbolId>,
    /// See [`Rendering::uses`].
    pub rendered: FxHashMap<Node, Vec<Node>>,
    /// The members that each template names.
    pub template_members: FxHashMap<FileId, Vec<Name>>,
    /// The module-level values that routes are registered with.
    pub routers: FxHashSet<Node>,
    pub handler_calls: FxHashMap<Node, Vec<HandlerCall>>,
}

/// The index of a name among all distinct method names.
pub(super) type NameId = u32;

pub(super) struct Known {
    pub id: SymbolId,
    pub kind: SymbolKind,
    /// Set only for a method.
    pub name: Option<NameId>,
    pub used_names: Range<u32>,
    /// Whether the method is reached only after its name is used. This is false for a method that is called implicitly
    /// or from outside the repository. It is also false if no code uses the name, since the method can then only be
    /// called dynamically.
    pub requires_name_use: bool,
    pub is_handler: bool,
    pub is_registration: bool,
    /// Whether the symbol belongs to another route or exists only for tests. A request does not reach such a symbol
    /// merely by reaching its owner.
    pub is_apart: bool,
    pub is_test_code: bool,
}

impl Tables {
    pub fn new(index: &Index) -> Self {
        let (graph, routes) = (index.graph(), index.routes());
        let production = index.sources().filter(|&file| !index.is_test_code(file));
        let steps = production.flat_map(|file| &index.facts(file).paths);
        let named: FxHashSet<Name> = steps.filter(|step| step.on != Receiver::Scope).map(|step| step.name).collect();
        let handlers = routes.endpoints.iter().flat_map(|endpoint| &endpoint.handlers);
        let handlers: FxHashSet<SymbolId> = handlers.map(|&position| index.symbol_of(position)).collect();
        let registrations: FxHashSet<_> =
            routes.registrations.iter().map(|&position| index.symbol_of(position)).collect();
        let all = || (0..index.sources.len() as u32).flat_map(|file| index.symbols_of(FileId(file)));
        let mut ids: FxHashMap<Name, NameId> = FxHashMap::default();
        for method in all().map(|id| index.symbol(id)).filter(|symbol| symbol.kind == SymbolKind::Method) {
            let next = ids.len() as NameId;
            ids.entry(method.name).or_insert(next);
        }
        let rendering = if routes.endpoints.is_empty() { Rendering::default() } else { Rendering::new(index) };
        let (mut used_names, called_from_outside) = (Vec::new(), called_from_outside(index));
        let know = |id: SymbolId| {
            let (symbol, start) = (index.symbol(id), used_names.len() as u32);
            let in_template = (id.symbol == 0).then(|| rendering.members.get(&id.file)).flatten();
            let names = member_names(index.facts(id.file), id.symbol).chain(in_template.into_iter().flatten().copied());
            used_names.extend(names.filter_map(|name| ids.get(&name)));
            let (is_method, is_handler) = (symbol.kind == SymbolKind::Method, handlers.contains(&id));
            let is_registration = registrations.contains(&id);
            Known {
                id,
                kind: symbol.kind,
                name: is_method.then(|| ids[&symbol.name]),
                used_names: start..used_names.len() as u32,
                requires_name_use: is_method
                    && !symbol.traits.contains(Traits::IMPLICIT)
                    && named.contains(&symbol.name)
                    && !called_from_outside.contains(&id),
                is_handler,
                is_registration,
                is_apart: is_handler
                    || is_registration && (!is_method || symbol.traits.contains(Traits::DECORATED))
                    || symbol.traits.contains(Traits::TEST_ONLY),
                is_test_code: index.is_test_code(id.file),
            }
        };
        let symbols: Vec<Known> = all().map(know).collect();
        let mut file_references = FxHashSet::default();
        for (node, user) in (0..).zip(&symbols) {
            let named = graph.uses(node).iter().filter(|(_, link)| matches!(link, Link::Reads | Link::Inherits));
            let files = named.filter_map(|&(used, _)| Some(symbols.get(used as usize)?.id.file));
            file_references.extend(files.filter(|&file| file != user.id.file).map(|file| (user.id.file, file)));
        }
        let handler_calls = handler_calls::find(index, &handlers);
        let Rendering { uses: rendered, members: template_members } = rendering;
        let routers = routers(index);
        Self { symbols, used_names, file_references, registrations, rendered, template_members, routers, handler_calls }
    }
}

/// The values that routes, mounts or middleware are registered with.
fn routers(index: &Index) -> FxHashSet<Node> {
    let graph = index.graph();
    let mut routers = FxHashSet::default();
    for id in index.routes().registrations.iter().map(|&position| index.symbol_of(position)) {
        let facts = index.facts(id.file);
        let extended = graph.users(graph.node(id)).filter(|(_, link)| *link == Link::Extension).map(|it| it.0);
        // If a function has several decorators, the outermost one registers the route.
        let mark = facts.notes_of(id.symbol).iter().find(|note| note.kind == NoteKind::Mark);
        let is_receiver = |node: &Node| {
            let name = graph.symbol(*node).map(|value| index.facts(value.file).label(value.symbol));
            mark.zip(name).is_some_and(|(mark, name)| identifiers(facts.text(mark.text)).any(|word| word == name))
        };
        let all: Vec<Node> = extended.collect();
        match all.iter().find(|node| is_receiver(node)) {
            Some(&receiver) => _ = routers.insert(receiver),
            None => routers.extend(all),
        }
    }
    routers
}

/// Returns the methods that a base class outside the repository may call. Such a method is in the hierarchy of an open
/// type (one with an external base), and its name is either defined by an open type or forwarded to `super` by some
/// method.
fn called_from_outside(index: &Index) -> FxHashSet<SymbolId> {
    let (graph, mut methods, mut known) = (index.graph(), Vec::new(), FxHashSet::default());
    for &owner in graph.open_hierarchies() {
        let Some(id) = graph.symbol(owner).filter(|id| !index.is_test_code(id.file)) else { continue };
        let facts = index.facts(id.file);
        for symbol in facts.children(id.symbol).filter(|&at| facts.symbol(at).kind == SymbolKind::Method) {
            let name = facts.symbol(symbol).name;
            if graph.open_types.contains(&owner) || facts.symbol(symbol).traits.contains(Traits::OVERRIDES) {
                known.insert(name);
            }
            methods.push(SymbolId { symbol, ..id });
        }
    }
    methods.into_iter().filter(|&id| known.contains(&index.symbol(id).name)).collect()
}

/// The names that a symbol uses as members of something.
pub(super) fn member_names(facts: &Facts, symbol: u32) -> impl Iterator<Item = Name> {
    let is_code = |role| !matches!(role, Role::Requests | Role::Queries | Role::QueriedAs | Role::MemberAs);
    let paths = facts.uses_of(symbol).iter().filter(move |used| is_code(used.role));
    let steps = paths.flat_map(|used| facts.steps_back(used.path));
    steps.filter(|step| step.on != Receiver::Scope).map(|step| step.name)
}
