//! The call graph: for each symbol, the calls and uses that are visible in its code. It makes no guesses about what a
//! library may call.
//!
//! A method call is resolved by the receiver's type. If that type is unknown, a method still counts as called when the
//! receiver is named after the method's type, or when the method's name is unusual and the request uses its type.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Depth;
use super::graph::{Link, Node, closure};
use super::inference::{Inference, Inferred};
use super::walk_tables::{Known, Tables};
use super::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::words::lowercase_words;
use crate::engine::syntax::accesses::{Declared, Origin, Source};
use crate::engine::syntax::facts::{Name, NoteKind, Role, SymbolKind, Traits};
use crate::engine::syntax::lists::{contains_any, ends_with_any, starts_with_any};

/// The approximate limit on alternative targets, such as an interface's implementations or a registry's entries. Up to
/// the limit, all of them count as called. Above it, a request probably runs only one of them.
const MAX_ALTERNATIVES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Call {
    pub to: Node,
    pub depth: Depth,
    pub condition: Condition,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Condition {
    Always,
    /// The call happens only in a request that writes data.
    Writing,
    /// The call happens only in a request that also uses this type or object.
    Uses(Node),
}

/// Each symbol's calls are resolved when they are first needed.
pub(super) struct CallGraph {
    /// The calls that each symbol makes in its own code, indexed by node.
    own: Vec<OnceLock<Box<[Call]>>>,
    /// The members that production code can call by name, each with its owner.
    members: FxHashMap<Name, Vec<(Node, Node)>>,
}

impl CallGraph {
    pub fn new(index: &Index, tables: &Tables) -> Self {
        let graph = index.graph();
        let mut members: FxHashMap<Name, Vec<(Node, Node)>> = FxHashMap::default();
        for (node, known) in (0..).zip(&tables.symbols).filter(|(_, known)| !known.is_test_code) {
            if known.kind == SymbolKind::Method
                && let Some(owner) = index.owner_of(known.id)
            {
                members.entry(index.symbol(known.id).name).or_default().push((node, graph.node(owner)));
            } else if let Some(name) = assigned_member(index, known.id) {
                let owners = graph.users(node).filter(|(_, link)| *link == Link::Extension);
                members.entry(name).or_default().extend(owners.map(|&(owner, _)| (node, owner)));
            }
        }
        Self { own: tables.symbols.iter().map(|_| OnceLock::new()).collect(), members }
    }

    pub fn of(&self, index: &Index, node: Node) -> &[Call] {
        self.own[node as usize].get_or_init(|| {
            let tables = index.exact();
            let id = tables.symbols[node as usize].id;
            let mut caller =
                Caller { index, tables, all: self, id, inference: Inference::new(index), calls: Vec::new() };
            caller.add_uses(node);
            caller.add_accesses();
            caller.add_serialized_members();
            caller.calls.sort_unstable();
            caller.calls.dedup();
            caller.calls.into()
        })
    }
}

/// The member that a statement such as `Order.prototype.total = function () {}` defines.
fn assigned_member(index: &Index, id: SymbolId) -> Option<Name> {
    let facts = index.facts(id.file);
    if index.symbol(id).kind != SymbolKind::Statement || facts.label(id.symbol).contains(['(', '[']) {
        return None;
    }
    let target = facts.uses_of(id.symbol).iter().find(|used| used.role == Role::Extends)?;
    Some(facts.paths[target.path as usize].name)
}

/// Returns the members of a symbol that run implicitly whenever the symbol is used. `is_middleware` is true if the
/// symbol was passed to a framework as middleware.
pub(super) fn members_run_with(index: &Index, node: Node, is_middleware: bool) -> Vec<Call> {
    let graph = index.graph();
    let tables = index.exact();
    let owner = &tables.symbols[node as usize];
    let mut calls = Vec::new();
    let mut extensions = Vec::new();
    for &(to, link) in graph.uses(node).iter().filter(|_| owner.kind != SymbolKind::Module) {
        let Some(member) = tables.symbols.get(to as usize).filter(|member| !member.is_apart) else { continue };
        let condition = match (link, member.kind) {
            (Link::Member, SymbolKind::Method) => implicit_call(index, owner.id, member.id, is_middleware),
            (Link::Member, _) if owner.kind != SymbolKind::Namespace => Some(Condition::Always),
            (Link::Extension, _) => {
                extensions.extend(assigned_member(index, member.id).is_none().then_some(to));
                None
            }
            _ => None,
        };
        calls.extend(condition.map(|condition| Call { to, depth: Depth::WithMembers, condition }));
    }
    // An object calls what is registered with it, as an authenticator calls the function that checks a token.
    if owner.kind == SymbolKind::Value && extensions.len() <= MAX_ALTERNATIVES && !is_router(index, node) {
        calls.extend(extensions.into_iter().map(|to| Call {
            to,
            depth: Depth::WithMembers,
            condition: Condition::Always,
        }));
    }
    calls
}

fn is_router(index: &Index, node: Node) -> bool {
    index.exact().routers.contains(&node)
}

/// The condition under which a method runs without an explicit call, as a constructor or a hook does. `None` if it is
/// not known to run that way.
fn implicit_call(index: &Index, owner: SymbolId, method: SymbolId, is_middleware: bool) -> Option<Condition> {
    let facts = index.facts(method.file);
    let name = method_name(index, method);
    let owner_name = index.facts(owner.file).label(owner.symbol);
    let mut marks = facts.notes_of(method.symbol).iter().filter(|note| note.kind == NoteKind::Mark);
    let is_handed_over =
        index.symbol(owner).kind == SymbolKind::Value && index.symbol(method).traits.contains(Traits::IMPLICIT);
    if is_constructor(index, owner, method)
        || is_middleware && (is_handed_over || starts_with_any(name, CONVENTIONS.middleware_methods))
        || marks.any(|mark| contains_any(facts.text(mark.text), CONVENTIONS.callback_marks))
    {
        return Some(Condition::Always);
    }
    if !ends_with_any(owner_name, CONVENTIONS.callback_owners) || !index.is_open_type(owner) {
        return None;
    }
    if is_for_writing(index, method) {
        return Some(Condition::Writing);
    }
    starts_with_any(name, CONVENTIONS.callbacks).then_some(Condition::Always)
}

fn method_name(index: &Index, method: SymbolId) -> &str {
    index.facts(method.file).label(method.symbol).rsplit('.').next().unwrap_or_default()
}

pub(super) fn is_for_writing(index: &Index, method: SymbolId) -> bool {
    starts_with_any(method_name(index, method), CONVENTIONS.writing_callbacks)
}

fn is_constructor(index: &Index, owner: SymbolId, method: SymbolId) -> bool {
    index.symbol(owner).name == index.symbol(method).name
        || CONVENTIONS.constructors.contains(&method_name(index, method))
}

/// Resolves the calls of one symbol.
struct Caller<'a> {
    index: &'a Index,
    tables: &'a Tables,
    all: &'a CallGraph,
    id: SymbolId,
    inference: Inference<'a>,
    calls: Vec<Call>,
}

impl Caller<'_> {
    fn add(&mut self, to: Node, condition: Condition) {
        self.calls.push(Call { to, depth: Depth::WithMembers, condition });
    }

    /// Adds what the symbol uses by name.
    fn add_uses(&mut self, node: Node) {
        let (index, tables) = (self.index, self.tables);
        let graph = index.graph();
        let user = &tables.symbols[node as usize];
        for &rendered in tables.rendered.get(&node).into_iter().flatten() {
            self.add(rendered, Condition::Always);
        }
        for &name in tables.template_members.get(&self.id.file).into_iter().flatten() {
            self.add_by_name(name, "", "");
        }
        if self.id.symbol == 0 {
            return;
        }
        let held = self.held_types();
        let is_plain_function = |known: &Known| !known.is_handler && index.symbol(known.id).is_function();
        let owner = index.owner_of(self.id).filter(|_| user.kind == SymbolKind::Method).map(|owner| graph.node(owner));
        for &(to, link) in graph.uses(node) {
            let Some(used) = tables.symbols.get(to as usize) else { continue };
            let depth = match link {
                _ if held.contains(&to) && link != Link::Inherits => continue,
                Link::Reads if Some(to) == owner => Depth::Own,
                // Use `Own` here, because the walk itself follows a base class to the same depth as its subclass.
                Link::Inherits => Depth::Own,
                Link::Reads => Depth::WithMembers,
                // A decorator that is a method of an object runs that object's code around the function.
                Link::Enclosed if user.is_handler && used.kind == SymbolKind::Value && !is_router(index, to) => {
                    Depth::WithMembers
                }
                // A function that builds the application runs at start-up. It does not run again when one of its inner
                // functions is called.
                Link::Enclosed if (user.is_registration || used.is_registration) && is_plain_function(used) => {
                    Depth::Passed
                }
                Link::Enclosed => Depth::Own,
                Link::Alias => Depth::Passed,
                Link::MayRead | Link::Loads | Link::Member | Link::Extension | Link::Subtype => continue,
            };
            self.calls.push(Call { to, depth, condition: Condition::Always });
        }
        self.calls.extend(owner.map(|to| Call { to, depth: Depth::Own, condition: Condition::Always }));
    }

    /// Returns the types that a class or its constructor only stores references to: its collaborators and its related
    /// models. A request depends on such a type only if it calls it.
    fn held_types(&mut self) -> FxHashSet<Node> {
        let index = self.index;
        let graph = index.graph();
        let mut held = FxHashSet::default();
        let is_type = |id: &SymbolId| index.symbol(*id).kind == SymbolKind::Type;
        let owner = index.owner_of(self.id).filter(is_type);
        let Some(owner) = owner.filter(|&owner| owner == self.id || is_constructor(index, owner, self.id)) else {
            return held;
        };
        let facts = index.facts(owner.file);
        let is_model = index.symbol(owner).traits.contains(Traits::HAS_REVERSE_RELATION);
        let mut methods =
            graph.linked(graph.node(owner), Link::Member).map(|member| &self.tables.symbols[member as usize]);
        let has_behaviour = methods.any(|member| {
            member.kind == SymbolKind::Method && !index.symbol(member.id).traits.contains(Traits::IMPLICIT)
        });
        for field in index.accesses(owner.file).declared_by(owner.symbol).filter(|_| has_behaviour) {
            if let (Declared::Field(_), Source::Type(_)) = (field.what, field.source)
                && let Inferred::Instance(other) = self.inference.source(owner.file, field.source)
            {
                held.insert(graph.node(other));
            }
        }
        let relations = facts.uses_of(owner.symbol).iter().filter(|used| used.role == Role::Relates);
        let related: Vec<Name> = relations.map(|used| facts.paths[used.path as usize].name).collect();
        let is_related =
            |id: &SymbolId| is_type(id) && (is_model || has_behaviour && related.contains(&index.symbol(*id).name));
        let named = graph.linked(graph.node(owner), Link::Reads).filter_map(|node| graph.symbol(node));
        held.extend(named.filter(is_related).map(|id| graph.node(id)));
        held
    }

    fn add_accesses(&mut self) {
        let file = self.id.file;
        let accesses = self.index.accesses(file);
        let captures = self.index.symbol(self.id).traits.contains(Traits::CAPTURES);
        let mut seen = FxHashSet::default();
        for last in accesses.used_by(self.id.symbol) {
            let mut step = last;
            while seen.insert(step) {
                let name = accesses.name(step);
                match accesses.steps[step as usize].on {
                    Origin::Member(receiver) => {
                        let inferred = self.inference.step(file, receiver);
                        self.add_access(inferred, name, accesses.name(receiver));
                        step = receiver;
                    }
                    Origin::Unknown => self.add_by_name(Name::of(name), name, ""),
                    // The variable may be captured from the enclosing function, in which case only that function refers
                    // to its initialiser. So follow the initialiser here.
                    Origin::Variable(Some(Source::Value(made_by))) if captures => step = made_by,
                    Origin::Scope(None) if captures && step != last => {
                        for definition in self.inference.definitions(file, name) {
                            self.add(self.index.graph().node(definition), Condition::Always);
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// Adds the members that a serializer reads, matched by name: a field `total` of `OrderSerializer` reads
    /// `Order.total`.
    fn add_serialized_members(&mut self) {
        let (index, id) = (self.index, self.id);
        let own_name = index.facts(id.file).label(id.symbol);
        if index.symbol(id).kind != SymbolKind::Type || !ends_with_any(own_name, CONVENTIONS.callback_owners) {
            return;
        }
        let own_words = lowercase_words(own_name);
        for field in index.accesses(id.file).declared_by(id.symbol) {
            let Declared::Field(name) = field.what else { continue };
            for &(member, owner) in self.all.members.get(&name).into_iter().flatten() {
                let words = self.words_of(owner);
                if !words.is_empty() && own_words[..own_words.len() - 1].ends_with(&words) {
                    self.add(member, Condition::Always);
                }
            }
        }
    }

    fn words_of(&self, node: Node) -> Vec<String> {
        let id = self.tables.symbols[node as usize].id;
        lowercase_words(self.index.facts(id.file).label(id.symbol))
    }

    fn add_access(&mut self, receiver: Inferred, name: &str, receiver_name: &str) {
        let graph = self.index.graph();
        let member = self.inference.member(self.id.file, receiver, name);
        for &definition in &member.definitions {
            self.add(graph.node(definition), Condition::Always);
        }
        match receiver {
            Inferred::Instance(owner) => self.add_overrides(owner, Name::of(name)),
            Inferred::Foreign { is_certain: true, .. } | Inferred::Module(_) | Inferred::Bases(_) => {}
            _ if member.value.is_some() => {}
            _ => self.add_by_name(Name::of(name), name, receiver_name),
        }
    }

    /// Adds the methods of this name in the subtypes of a receiver's type.
    fn add_overrides(&mut self, owner: SymbolId, name: Name) {
        let graph = self.index.graph();
        let Some(namesakes) = self.all.members.get(&name) else { return };
        let subtypes = closure([graph.node(owner)], |node| {
            let subclasses = graph.users(node).filter(|(_, link)| *link == Link::Inherits).map(|&(user, _)| user);
            subclasses.chain(graph.linked(node, Link::Subtype))
        });
        let is_override = |&&(method, class): &&(Node, Node)| {
            let id = self.tables.symbols[method as usize].id;
            let block = graph.node(SymbolId { symbol: self.index.symbol(id).parent, ..id });
            subtypes.contains(&class) || subtypes.contains(&block)
        };
        let overrides: Vec<(Node, Node)> = namesakes.iter().filter(is_override).copied().collect();
        // The implementation of an interface is chosen at start-up, so the code that handles the request never names
        // it.
        let is_interface = self.index.symbol(owner).traits.contains(Traits::ABSTRACT)
            && self.index.owner_of(self.id) != Some(owner)
            && overrides.len() <= MAX_ALTERNATIVES + 1;
        for (method, class) in overrides {
            let is_certain = is_interface || class == graph.node(owner);
            self.add(method, if is_certain { Condition::Always } else { Condition::Uses(class) });
        }
    }

    /// Adds the methods that a member access may refer to when the receiver's type is unknown. `written` is empty if
    /// the access is in a template.
    fn add_by_name(&mut self, name: Name, written: &str, receiver_name: &str) {
        let (index, tables) = (self.index, self.tables);
        let Some(namesakes) = self.all.members.get(&name) else { return };
        let language = |id: SymbolId| index.source(id.file).map(|source| source.language);
        let mut candidates = namesakes.clone();
        candidates.retain(|&(method, _)| {
            let method = &tables.symbols[method as usize];
            !method.is_handler && language(self.id).is_none_or(|own| Some(own) == language(method.id))
        });
        let owner = |&(_, owner): &(Node, Node)| tables.symbols[owner as usize].id;
        let owner_words = |&(_, owner): &(Node, Node)| self.words_of(owner);
        let is_known = |candidate: &(Node, Node)| {
            let file = owner(candidate).file;
            file == self.id.file || tables.file_references.contains(&(self.id.file, file))
        };
        let words = lowercase_words(receiver_name);
        let mut alike = candidates.clone();
        alike.retain(|candidate| !words.is_empty() && owner_words(candidate).last() == words.last());
        // Match the receiver's name to a type name: `current_user` suggests `User`, and `form` suggests any type whose
        // name ends in `Form`.
        let mut named = alike.clone();
        named.retain(|candidate| words.ends_with(&owner_words(candidate)));
        if alike.is_empty() && !words.is_empty() && candidates.len() <= MAX_ALTERNATIVES {
            let has_named_subclass = |&&(_, owner): &&(Node, Node)| {
                index.graph().with_subclasses([owner]).into_iter().any(|subclass| self.words_of(subclass) == words)
            };
            named.extend(candidates.iter().filter(has_named_subclass));
        }
        if named.iter().any(is_known) {
            named.retain(is_known);
        }
        let is_common = CONVENTIONS.common_methods.contains(&written);
        if let [(method, _)] = named[..] {
            self.add(method, Condition::Always);
        } else if !alike.is_empty() {
            alike.into_iter().for_each(|(method, owner)| self.add(method, Condition::Uses(owner)));
        } else if let [only] = candidates[..]
            && !is_common
            && (is_known(&only) || written.is_empty())
        {
            self.add(only.0, Condition::Always);
        } else if !is_common {
            candidates.into_iter().for_each(|(method, owner)| self.add(method, Condition::Uses(owner)));
        }
    }
}
