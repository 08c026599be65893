//! Computes the graph edges of one source file.

use super::graph::{Edge, Link, Node};
use super::names::{Referent, Resolved, Resolver};
use super::wiring::Shared;
use super::{Index, SymbolId};
use crate::engine::languages::LANGUAGES;
use crate::engine::syntax::facts::{
    Binding, Facts, Import, LiteralKind, Name, Receiver, Role, SymbolKind, Traits, Use,
};
use crate::engine::syntax::layout::{FileId, ForeignFixture, Layout, Module};

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Links {
    /// The modules that were searched while resolving names. The edges become stale if the outline of any of them
    /// changes.
    pub consulted: Vec<Module>,
    /// The fixtures that were looked up indirectly, without being named in the file.
    pub implied: Vec<Name>,
    #[serde(with = "super::packed_edges")]
    pub edges: Vec<Edge>,
    pub open_types: Vec<Node>,
}

struct Linker<'a> {
    index: &'a Index,
    shared: &'a Shared<'a>,
    layout: &'a dyn Layout,
    language: usize,
    file: FileId,
    facts: &'a Facts,
    resolver: Resolver<'a>,
    /// The setup files that the runner loads for this file, if it is test code or contains tests.
    setup_files: Vec<FileId>,
    /// The methods of the interfaces that it imports, which may be called on a value of any type.
    trait_methods: Vec<(Name, SymbolId)>,
    links: Links,
}

pub(super) fn link(index: &Index, shared: &Shared, file: FileId) -> Option<Links> {
    let (layout, facts) = (index.layout(file)?, index.facts(file));
    let runs_as_test = shared.is_test_code[file.0 as usize] || !index.tests_in(index.path(file)).is_empty();
    let mut linker = Linker {
        index,
        shared,
        layout,
        language: index.source(file)?.language,
        file,
        facts,
        resolver: Resolver::new(index, shared.names, file)?,
        setup_files: if runs_as_test { layout.setup_files(file) } else { Vec::new() },
        trait_methods: Vec::new(),
        links: Links { edges: Vec::with_capacity(2 * facts.symbols.len() + facts.uses.len()), ..Links::default() },
    };
    linker.link_loading();
    for symbol in 0..facts.symbols.len() as u32 {
        linker.link_nesting(symbol);
        linker.link_traits(symbol);
        facts.uses_of(symbol).chunk_by(|a, b| a.path == b.path).for_each(|uses| linker.link_path(symbol, uses));
    }
    linker.link_named_modules();
    let Linker { mut links, resolver, setup_files, .. } = linker;
    links.consulted.extend(resolver.consulted.into_iter().chain(setup_files.into_iter().map(Module::File)));
    links.consulted.sort_unstable();
    links.consulted.dedup();
    Some(links)
}

impl Linker<'_> {
    fn own(&self, symbol: u32) -> SymbolId {
        SymbolId { file: self.file, symbol }
    }

    fn add(&mut self, from: SymbolId, link: Link, to: SymbolId) {
        // Record the other file as a dependency of these edges, except for an edge to its module node, which does not
        // depend on the file's content.
        for other in [from, to].into_iter().filter(|end| end.file != self.file && end.symbol != 0) {
            self.links.consulted.push(Module::File(other.file));
        }
        self.add_to_node(from, link, self.shared.numbering.node(to));
    }

    fn add_to_node(&mut self, from: SymbolId, link: Link, to: Node) {
        let edge = Edge { from: self.shared.numbering.node(from), to, link };
        if edge.from != to && self.links.edges.last() != Some(&edge) {
            self.links.edges.push(edge);
        }
    }

    fn add_to_module(&mut self, from: u32, link: Link, module: Module) {
        for file in self.resolver.files(module) {
            self.add(self.own(from), link, SymbolId::module(file));
        }
    }

    fn add_to_targets(&mut self, from: u32, link: Link, resolved: &Resolved) {
        for at in 0..self.resolver.targets(resolved).len() {
            match self.resolver.targets(resolved)[at] {
                Referent::Symbol(symbol) => self.add(self.own(from), link, symbol),
                Referent::Alias(import) => self.add(self.own(from), Link::Alias, import),
                Referent::External(import) => self.add(self.own(from), Link::Reads, import),
                Referent::Module(module) | Referent::Somewhere(module) => {
                    self.add_to_module(from, if link == Link::MayRead { link } else { Link::Reads }, module);
                }
            }
        }
    }

    /// Adds edges for the code that runs when the file is loaded, and from its imports to their targets.
    fn link_loading(&mut self) {
        let collected = Some(self.setup_files.clone()).filter(|_| self.layout.collects(self.file));
        for file in self.layout.loaded_with(self.file).into_iter().chain(collected.into_iter().flatten()) {
            self.add(self.own(0), Link::Loads, SymbolId::module(file));
        }
        for (at, import) in (0..).zip(&self.facts.imports) {
            let resolved = self.resolver.import(at);
            if import.binding != Binding::Nothing {
                self.add_to_targets(import.symbol, Link::Reads, &resolved);
            }
            let module = self.shared.names.imported(self.index, self.file, at);
            self.link_possible_modules(import, module);
            // The users of the names that this import binds are unknown, so attach the edge to the module.
            if matches!(import.binding, Binding::Everything | Binding::Nothing) {
                self.link_unknown_code(0, self.facts.symbol(import.symbol).traits & Traits::RUNS_PROGRAM);
            }
            if import.binding == Binding::Name {
                self.note_imported_traits(&resolved);
            }
            let Some(loader) = import.loaded_by else { continue };
            if import.binding != Binding::Inline {
                self.add(self.own(loader), Link::Alias, self.own(import.symbol));
            }
            for target in module.map(Referent::Module).into_iter().chain(self.resolver.targets(&resolved).to_vec()) {
                match target {
                    Referent::Module(module) => self.add_to_module(loader, Link::Loads, module),
                    // The name was not found. If it was really removed, the import fails.
                    Referent::Somewhere(module) => self.add_to_module(loader, Link::MayRead, module),
                    _ => {}
                }
            }
        }
    }

    /// Adds edges to the other modules that an import may refer to, besides the one that it resolves to.
    fn link_possible_modules(&mut self, import: &Import, resolved: Option<Module>) {
        let Some(inexact) = self.layout.inexact_imports() else { return };
        let written = self.facts.text(import.module);
        let mut files = inexact.substitutes(self.file, written);
        if resolved.is_none() {
            files.extend(inexact.guesses(self.file, written));
            if files.is_empty() && import.loaded_by.is_some() && inexact.looks_local(self.file, written) {
                self.link_unknown_code(import.symbol, Traits::LOADS_BY_NAME);
            }
        }
        for file in files.into_iter().filter(|&file| resolved != Some(Module::File(file))) {
            self.add(self.own(import.symbol), Link::MayRead, SymbolId::module(file));
        }
    }

    fn note_imported_traits(&mut self, import: &Resolved) {
        for target in self.resolver.targets(import) {
            if let Referent::Symbol(owner) = *target
                && self.index.symbol(owner).traits.contains(Traits::ABSTRACT)
            {
                let facts = self.index.facts(owner.file);
                self.trait_methods
                    .extend(facts.children(owner.symbol).map(|method| (facts.symbol(method).name, owner)));
            }
        }
    }

    fn link_nesting(&mut self, at: u32) {
        let (symbol, id) = (self.facts.symbol(at), self.own(at));
        let (parent, around) = (self.own(symbol.parent), self.facts.symbol(symbol.parent));
        let is_suite = symbol.kind == SymbolKind::Callback && symbol.traits.contains(Traits::SUITE);
        if symbol.kind == SymbolKind::Import {
            self.add(self.own(0), Link::Member, id);
        } else if self.shared.is_test[self.shared.numbering.node(id) as usize] || is_suite {
            // A test depends on its suite's hooks and helpers, and nothing depends on a test.
            if symbol.parent != 0 {
                self.add(id, if around.kind == SymbolKind::Namespace { Link::Enclosed } else { Link::Reads }, parent);
            }
            // A helper declares this suite's tests, so make all the file's tests depend on the suite.
            let is_test = |inner| self.facts.symbol(inner).traits.contains(Traits::TEST);
            if is_suite && !self.facts.descendants(at).any(is_test) {
                self.add(self.own(0), Link::MayRead, id);
            }
        } else {
            self.add(parent, Link::Member, id);
            if symbol.traits.contains(Traits::CAPTURES) || around.kind == SymbolKind::Statement {
                self.add(id, Link::Enclosed, parent);
            }
            if symbol.kind == SymbolKind::Callback && around.traits.contains(Traits::RUNS_ON_LOAD) {
                self.add(self.own(0), Link::Reads, id);
            }
        }
    }

    fn link_traits(&mut self, at: u32) {
        let (symbol, id, module) = (self.facts.symbol(at), self.own(at), self.own(0));
        if symbol.traits.contains(Traits::RUNS_ON_LOAD) {
            self.add(module, Link::Loads, id);
        }
        if symbol.traits.intersects(Traits::RUNS_AUTOMATICALLY | Traits::FIXTURE)
            && self.facts.scope_of(at) == 0
            && (symbol.traits.contains(Traits::RUNS_AUTOMATICALLY) || self.overrides_a_needed_fixture(symbol.name))
        {
            self.add(module, Link::Reads, id);
        }
        self.link_unknown_code(at, symbol.traits);
        if symbol.traits.contains(Traits::HOOKS_SUBTYPES) {
            let named: Vec<SymbolId> =
                self.facts.uses_of(at).iter().flat_map(|used| self.resolver.symbols(used.path)).collect();
            // The type's subclass hook or metaclass may register each subtype in a module-level table.
            for hook in named.into_iter().chain([id]).filter(|&hook| self.index.symbol(hook).kind == SymbolKind::Type) {
                let tables = self
                    .written_by(hook)
                    .into_iter()
                    .filter(|&table| self.index.symbol(table).kind == SymbolKind::Value);
                tables.for_each(|table| self.add(table, Link::Extension, id));
            }
        }
        if symbol.traits.contains(Traits::REFLECTS) {
            for file in self.setup_files.clone().into_iter().chain([self.file]) {
                self.add(id, Link::MayRead, SymbolId::module(file));
            }
        }
    }

    fn link_unknown_code(&mut self, from: u32, traits: Traits) {
        let languages = match traits.contains(Traits::RUNS_PROGRAM) && self.index.serves_tests(self.own(from)) {
            true => 0..LANGUAGES.len(),
            false if traits.intersects(Traits::LOADS_BY_NAME | Traits::RUNS_PROGRAM) => {
                self.language..self.language + 1
            }
            false => return,
        };
        languages.for_each(|at| self.add_to_node(self.own(from), Link::MayRead, self.shared.any_module(at)));
    }

    /// Whether a setup file requests a fixture of this name, and so gets this file's override.
    fn overrides_a_needed_fixture(&self, name: Name) -> bool {
        self.setup_files.iter().filter(|&&file| file != self.file).any(|&file| {
            let facts = self.index.facts(file);
            facts.uses.iter().any(|used| used.role == Role::Requests && facts.paths[used.path as usize].name == name)
        })
    }

    /// Adds the edges for `uses`, which are all the uses of one dotted path by one symbol.
    fn link_path(&mut self, from: u32, uses: &[Use]) {
        let (path, id) = (uses[0].path, self.own(from));
        let has = |role| uses.iter().any(|used| used.role == role);
        if has(Role::Requests) {
            self.link_fixture(from, self.facts.paths[path as usize].name);
            if uses.len() == 1 {
                return;
            }
        }
        if has(Role::Queries) {
            self.link_reverse_relation(from, Role::QueriedAs, self.facts.paths[path as usize].name);
        }
        if uses.iter().all(|used| matches!(used.role, Role::Queries | Role::QueriedAs | Role::MemberAs)) {
            return;
        }
        if has(Role::Relates) {
            return self.link_related_type(from, self.facts.paths[path as usize].name, has(Role::Extends));
        }
        if has(Role::Generated) {
            return self.link_generated_type(from, path);
        }
        let (resolved, mut link) = (self.resolver.path(path), Link::Reads);
        if has(Role::Inherits) {
            link = Link::Inherits;
            let bases = self.resolver.symbols(path);
            if bases.is_empty() {
                self.links.open_types.push(self.shared.numbering.node(id));
            }
            for base in bases.into_iter().filter(|&base| self.index.symbol(base).traits.contains(Traits::ABSTRACT)) {
                self.add(base, Link::Subtype, id);
            }
        } else if has(Role::BelongsTo) {
            link = Link::Enclosed;
            self.resolver.symbols(path).into_iter().for_each(|owner| self.add(owner, Link::Member, id));
        } else if has(Role::Extends) && self.link_extension(from, path, resolved.continues_into_members) {
            link = Link::Enclosed;
        }
        self.add_to_targets(from, link, &resolved);
        if self.resolver.targets(&resolved).is_empty() {
            self.link_unmistakable_methods(from, path);
            for member in self.facts.steps_back(path).filter(|step| step.on != Receiver::Scope) {
                self.link_reverse_relation(from, Role::MemberAs, member.name);
            }
        }
    }

    /// Links a model to a type that it names. Uses the type in scope if there is one, or else all types of that name in
    /// the repository, of which the nearest is the likeliest.
    fn link_related_type(&mut self, from: u32, name: Name, has_reverse_relation: bool) {
        let in_scope = self.resolver.name(name);
        let own_type = |target: &Referent| match *target {
            Referent::Symbol(id) if self.index.symbol(id).kind == SymbolKind::Type => Some(id),
            _ => None,
        };
        let mut types: Vec<SymbolId> = self.resolver.targets(&in_scope).iter().filter_map(own_type).collect();
        if types.is_empty() {
            types = self.visible(self.shared.types_named(self.index, self.language, name));
        }
        self.link_nearest(from, types, has_reverse_relation);
    }

    /// Links to the models that define a reverse relation with this name.
    fn link_reverse_relation(&mut self, from: u32, role: Role, name: Name) {
        if let Some(models) = self.shared.reverse_relations.get(&(self.language, role, name)) {
            self.link_nearest(from, self.visible(models), false);
        }
    }

    /// Filters out test-only types if this file is production code.
    fn visible(&self, types: &[SymbolId]) -> Vec<SymbolId> {
        let is_for_tests = |file: FileId| self.shared.is_test_code[file.0 as usize];
        types.iter().copied().filter(|id| is_for_tests(self.file) || !is_for_tests(id.file)).collect()
    }

    fn link_nearest(&mut self, from: u32, types: Vec<SymbolId>, has_reverse_relation: bool) {
        let shared_folders = |id: &SymbolId| {
            let [own, other] = [self.file, id.file].map(|file| self.index.path(file).folder_names());
            own.zip(other).take_while(|(own, other)| own == other).count()
        };
        let nearest = types.iter().map(shared_folders).max();
        let are_nearest: Vec<bool> = types.iter().map(|id| Some(shared_folders(id)) == nearest).collect();
        for (related, is_nearest) in types.into_iter().zip(are_nearest) {
            self.add(self.own(from), if is_nearest { Link::Reads } else { Link::MayRead }, related);
            if has_reverse_relation {
                self.add(related, if is_nearest { Link::Extension } else { Link::MayRead }, self.own(from));
            }
        }
    }

    fn link_generated_type(&mut self, from: u32, path: u32) {
        let resolved = self.resolver.path(path);
        if self.resolver.targets(&resolved).is_empty() {
            let source = self.resolver.name(self.facts.paths[path as usize].name);
            self.add_to_targets(from, Link::Reads, &source);
        }
    }

    /// Adds the edges for a symbol that is registered with the object at `path`. Returns true if the symbol only
    /// registers with that object, and so does not depend on the other symbols that are registered with it.
    fn link_extension(&mut self, from: u32, path: u32, continues_into_members: bool) -> bool {
        let is_statement = self.facts.symbol(from).kind == SymbolKind::Statement;
        let mut is_registered = false;
        for target in self.resolver.symbols(path) {
            let kind = self.index.symbol(target).kind;
            if continues_into_members || is_statement && kind == SymbolKind::Value {
                self.add(target, Link::Extension, self.own(from));
                is_registered = kind == SymbolKind::Value && !is_statement;
            } else if kind == SymbolKind::Function {
                self.written_by(target)
                    .into_iter()
                    .for_each(|registry| self.add(registry, Link::Extension, self.own(from)));
            }
        }
        is_registered
    }

    /// The module-level values in which a function, such as a registering decorator, stores things.
    fn written_by(&mut self, function: SymbolId) -> Vec<SymbolId> {
        let facts = self.index.facts(function.file);
        let uses = facts.descendants(function.symbol).chain([function.symbol]).flat_map(|symbol| facts.uses_of(symbol));
        let mut writes = uses.filter(|used| used.role == Role::Writes).peekable();
        let resolver = writes.peek().and_then(|_| Resolver::new(self.index, self.shared.names, function.file));
        let Some(mut resolver) = resolver else { return Vec::new() };
        let written = writes.flat_map(|used| resolver.symbols(used.path)).collect();
        self.links.consulted.extend(resolver.consulted);
        written
    }

    /// Links a method call on a value of unknown type, if only one method in the repository has that distinctive name,
    /// such as `charge_card`.
    fn link_unmistakable_methods(&mut self, from: u32, path: u32) {
        let step = self.facts.paths[path as usize];
        if !matches!(step.on, Receiver::Unknown | Receiver::Path(_)) {
            return;
        }
        if let Some(&Some(method)) = self.shared.distinctive_methods.get(&(self.language, step.name)) {
            self.add(self.own(from), Link::Reads, method);
        }
        if let Some(&(_, owner)) = self.trait_methods.iter().find(|(name, _)| *name == step.name) {
            self.add(self.own(from), Link::MayRead, owner);
        }
    }

    fn link_fixture(&mut self, from: u32, name: Name) {
        let may_ask =
            self.shared.is_test_code[self.file.0 as usize] || self.facts.symbol(from).traits.contains(Traits::FIXTURE);
        if !may_ask {
            return;
        }
        let Some(fixtures) = self.shared.fixtures.get(&name) else {
            let Some(foreign) = self.layout.fixtures() else { return };
            return match foreign.foreign_fixture(name) {
                ForeignFixture::Has(traits) => self.link_unknown_code(from, traits),
                ForeignFixture::Requests(other) => {
                    self.links.implied.push(other);
                    self.link_fixture(from, other);
                }
            };
        };
        let imported = self.resolver.name(name);
        let is_visible = |fixture: &&SymbolId| {
            fixture.file == self.file
                || self.setup_files.contains(&fixture.file)
                || self.resolver.targets(&imported).contains(&Referent::Symbol(**fixture))
        };
        let mut found: Vec<SymbolId> = fixtures.iter().filter(is_visible).copied().collect();
        if found.iter().all(|&fixture| fixture == self.own(from)) {
            // No visible file defines the fixture, so it comes from a plugin or from a folder further down.
            found = fixtures.iter().filter(|fixture| !self.layout.collects(fixture.file)).copied().collect();
        }
        found.into_iter().for_each(|fixture| self.add(self.own(from), Link::Reads, fixture));
    }

    /// Links strings that name a module or one of its members, such as `"shop.middleware.Audit"`.
    fn link_named_modules(&mut self) {
        for literal in self.facts.literals.iter().filter(|literal| literal.kind == LiteralKind::Module) {
            let Some((modules, rest)) = self.layout.named_by(self.file, self.facts.text(literal.text)) else {
                continue;
            };
            for module in modules {
                let resolved = self.resolver.within(module, rest);
                let targets = self.resolver.targets(&resolved);
                if targets.iter().any(|target| matches!(target, Referent::Symbol(_))) {
                    self.add_to_targets(literal.symbol, Link::Reads, &resolved);
                    self.add_to_module(literal.symbol, Link::Loads, module);
                } else if rest.is_empty() {
                    self.add_to_module(literal.symbol, Link::MayRead, module);
                }
            }
        }
    }
}
