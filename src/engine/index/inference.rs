//! Infers the type of a member access's receiver from declared types, initial values and return types.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Link, Node, closure};
use super::names::{Referent, Resolved, Resolver};
use super::{Index, SymbolId};
use crate::engine::syntax::accesses::{Declared, Origin, Source};
use crate::engine::syntax::facts::{Binding, Name, SymbolKind};
use crate::engine::syntax::layout::{FileId, Module};

/// The maximum length of a chain of declarations that inference follows.
const DEEPEST: u32 = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Inferred {
    /// An instance of a type, or an object literal.
    Instance(SymbolId),
    /// The type itself, or the result of calling it.
    Type(SymbolId),
    /// An instance of a type, with lookups starting at its bases.
    Bases(SymbolId),
    /// A member that a library adds to a type, such as `Order.objects`. Its methods usually return instances of the
    /// type.
    Derived(SymbolId),
    Module(Module),
    /// A value from outside the repository, reached through this import. `is_certain` is false for a value obtained
    /// from a library's function or object, since that value may be an instance of one of the repository's types.
    Foreign {
        import: SymbolId,
        is_certain: bool,
    },
    Unknown,
}

/// The result of looking up a member on a value.
pub(super) struct Member {
    /// The nearest definitions of that name.
    pub definitions: Vec<SymbolId>,
    /// `None` if the value is not known to have the member.
    pub value: Option<Inferred>,
}

pub(super) struct Inference<'a> {
    index: &'a Index,
    resolvers: FxHashMap<FileId, Resolver<'a>>,
    known: FxHashMap<(FileId, u32), Inferred>,
    depth: u32,
}

impl<'a> Inference<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, resolvers: FxHashMap::default(), known: FxHashMap::default(), depth: 0 }
    }

    fn resolve(&mut self, file: FileId, look_up: impl FnOnce(&mut Resolver<'a>) -> Resolved) -> Vec<Referent> {
        if !self.resolvers.contains_key(&file) {
            self.resolvers.extend(Resolver::new(self.index, self.index.names(), file).map(|resolver| (file, resolver)));
        }
        let Some(resolver) = self.resolvers.get_mut(&file) else { return Vec::new() };
        let resolved = look_up(resolver);
        resolver.targets(&resolved).to_vec()
    }

    /// Returns the definitions of a name in a file's scope.
    pub fn definitions(&mut self, file: FileId, name: &str) -> Vec<SymbolId> {
        definitions_among(&self.resolve(file, |resolver| resolver.name(Name::of(name))))
    }

    fn deeper(&mut self, infer: impl FnOnce(&mut Self) -> Inferred) -> Inferred {
        if self.depth == DEEPEST {
            return Inferred::Unknown;
        }
        self.depth += 1;
        let inferred = infer(self);
        self.depth -= 1;
        inferred
    }

    /// The value of a step of one of the file's chains.
    pub fn step(&mut self, file: FileId, step: u32) -> Inferred {
        if let Some(&known) = self.known.get(&(file, step)) {
            return known;
        }
        // A declaration may refer to itself.
        self.known.insert((file, step), Inferred::Unknown);
        let inferred = self.deeper(|this| this.infer(file, step));
        self.known.insert((file, step), inferred);
        inferred
    }

    fn infer(&mut self, file: FileId, step: u32) -> Inferred {
        let accesses = self.index.accesses(file);
        let name = accesses.name(step);
        let id = |symbol| SymbolId { file, symbol };
        match accesses.steps[step as usize].on {
            Origin::Scope(owner) => {
                let field = owner.and_then(|owner| self.member(file, Inferred::Instance(id(owner)), name).value);
                field.unwrap_or_else(|| {
                    let referents = self.resolve(file, |resolver| resolver.name(Name::of(name)));
                    self.referred(&referents)
                })
            }
            Origin::Own(method) => self.index.owner_of(id(method)).map_or(Inferred::Unknown, Inferred::Instance),
            Origin::Super(method) => self.index.owner_of(id(method)).map_or(Inferred::Unknown, Inferred::Bases),
            Origin::Variable(source) => source.map_or(Inferred::Unknown, |source| self.source(file, source)),
            Origin::Member(receiver) => {
                let receiver = self.step(file, receiver);
                self.member(file, receiver, name).value.unwrap_or(match receiver {
                    Inferred::Type(owner) | Inferred::Derived(owner) => Inferred::Derived(owner),
                    Inferred::Foreign { import, .. } => Inferred::Foreign { import, is_certain: false },
                    _ => Inferred::Unknown,
                })
            }
            Origin::Unknown => Inferred::Unknown,
        }
    }

    pub fn source(&mut self, file: FileId, source: Source) -> Inferred {
        let (Source::Type(step) | Source::Value(step)) = source;
        match self.step(file, step) {
            Inferred::Type(owner) => Inferred::Instance(owner),
            Inferred::Foreign { import, .. } => {
                Inferred::Foreign { import, is_certain: matches!(source, Source::Type(_)) }
            }
            other => other,
        }
    }

    fn referred(&mut self, referents: &[Referent]) -> Inferred {
        let meaning = |referent: &Referent| match *referent {
            Referent::Symbol(symbol) => Some(self.value_of(symbol)),
            Referent::Module(module) => Some(Inferred::Module(module)),
            Referent::External(import) => {
                // Only a whole module is certain to be external. An imported object, such as the current user, may be
                // an instance of one of the repository's types.
                let mut imports = self.index.facts(import.file).imports.iter();
                let is_certain = imports.any(|it| it.symbol == import.symbol && it.members.is_empty());
                Some(Inferred::Foreign { import, is_certain })
            }
            Referent::Alias(_) | Referent::Somewhere(_) => None,
        };
        referents.iter().filter_map(meaning).next().unwrap_or(Inferred::Unknown)
    }

    /// Infers the value of a definition, or its return value if it is called.
    fn value_of(&mut self, id: SymbolId) -> Inferred {
        let index = self.index;
        let facts = index.facts(id.file);
        let kind = index.symbol(id).kind;
        if kind == SymbolKind::Type {
            return Inferred::Type(id);
        }
        if let Some(result) = index.accesses(id.file).declared_by(id.symbol).find(|it| it.what == Declared::Result) {
            return self.source(id.file, result.source);
        }
        if kind != SymbolKind::Value {
            return Inferred::Unknown;
        }
        if facts.children(id.symbol).any(|child| facts.symbol(child).kind == SymbolKind::Method) {
            return Inferred::Instance(id);
        }
        // The definition may be an alias of a module or of another definition, or an instance of a class.
        let is_own_import =
            |at: &usize| facts.imports[*at].symbol == id.symbol && facts.imports[*at].binding == Binding::Inline;
        let referents = match ((0..facts.imports.len()).find(is_own_import), facts.uses_of(id.symbol)) {
            (Some(import), _) => self.resolve(id.file, |resolver| resolver.import(import as u32)),
            (None, [only]) => self.resolve(id.file, |resolver| resolver.path(only.path)),
            _ => Vec::new(),
        };
        let others: Vec<Referent> = referents.into_iter().filter(|it| *it != Referent::Symbol(id)).collect();
        self.deeper(|this| this.referred(&others))
    }

    /// Looks up a member of `receiver`. `file` is the file that contains the access.
    pub fn member(&mut self, file: FileId, receiver: Inferred, name: &str) -> Member {
        let index = self.index;
        let graph = index.graph();
        let mut pending = match receiver {
            Inferred::Instance(owner) | Inferred::Type(owner) | Inferred::Derived(owner) => vec![graph.node(owner)],
            Inferred::Bases(owner) => graph.linked(graph.node(owner), Link::Inherits).collect(),
            Inferred::Module(module) => {
                let referents = self.resolve(file, |resolver| resolver.within(module, name));
                let definitions = definitions_among(&referents);
                return Member { definitions, value: Some(self.referred(&referents)) };
            }
            Inferred::Foreign { .. } | Inferred::Unknown => Vec::new(),
        };
        let name = Name::of(name);
        let mut member = Member { definitions: Vec::new(), value: None };
        let mut next = 0;
        while let Some(owner) = pending.get(next).and_then(|&owner| graph.symbol(owner)) {
            next += 1;
            let own = index.members_named(graph.node(owner), name);
            let declarations = || index.accesses(owner.file).declared_by(owner.symbol);
            let field = declarations().find(|declaration| declaration.what == Declared::Field(name));
            if member.value.is_none() {
                member.value = field.map(|field| self.source(owner.file, field.source));
                member.value = member.value.or_else(|| Some(self.value_of(*own.first()?)));
            }
            if own.is_empty() && field.is_none() {
                let mut bases: Vec<Node> = graph.linked(graph.node(owner), Link::Inherits).collect();
                for embedded in declarations().filter(|declaration| declaration.what == Declared::Embedded) {
                    if let Inferred::Instance(inner) = self.source(owner.file, embedded.source) {
                        bases.push(graph.node(inner));
                        // An embedded field can also be accessed by the name of its type.
                        if index.symbol(inner).name == name {
                            member.value.get_or_insert(Inferred::Instance(inner));
                        }
                    }
                }
                bases.retain(|base| !pending.contains(base));
                pending.extend(bases);
            }
            member.definitions.extend(own);
        }
        member
    }
}

fn definitions_among(referents: &[Referent]) -> Vec<SymbolId> {
    referents.iter().filter_map(|referent| if let Referent::Symbol(id) = *referent { Some(id) } else { None }).collect()
}

impl Index {
    /// The type or object that a method belongs to. For a type, the type itself.
    pub fn owner_of(&self, member: SymbolId) -> Option<SymbolId> {
        let graph = self.graph();
        let holders = |id: SymbolId| {
            let users = graph.users(graph.node(id)).filter(|(_, link)| *link == Link::Member);
            users
                .filter_map(|&(holder, _)| graph.symbol(holder))
                .filter(|holder| holder.symbol != 0)
                .collect::<Vec<_>>()
        };
        let is_owner = |id: &SymbolId| matches!(self.symbol(*id).kind, SymbolKind::Type | SymbolKind::Value);
        if is_owner(&member) {
            return Some(member);
        }
        // The method's direct parent may be a block of methods, such as Rust's `impl`, so look one level further up
        // too.
        let nearest = holders(member);
        nearest.iter().copied().find(is_owner).or_else(|| nearest.into_iter().flat_map(holders).find(is_owner))
    }

    /// The members of this name that a type or an object defines itself.
    fn members_named(&self, owner: Node, name: Name) -> Vec<SymbolId> {
        let graph = self.graph();
        let mut members = Vec::new();
        for id in graph.linked(owner, Link::Member).filter_map(|member| graph.symbol(member)) {
            let facts = self.facts(id.file);
            if self.symbol(id).kind == SymbolKind::Statement {
                let inner = facts.children(id.symbol).filter(|&at| facts.symbol(at).name == name);
                members.extend(inner.map(|symbol| SymbolId { symbol, ..id }));
            } else if self.symbol(id).name == name {
                members.push(id);
            }
        }
        members
    }

    /// A type and all its bases.
    pub(super) fn with_bases(&self, class: SymbolId) -> FxHashSet<Node> {
        closure([self.graph().node(class)], |node| self.graph().linked(node, Link::Inherits))
    }
}
