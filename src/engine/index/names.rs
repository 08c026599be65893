//! Resolves a name in one file to its definitions, through imports, aliases, re-exports and packages.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fact_store::TopLevel;
use super::{Index, SymbolId};
use crate::engine::syntax::facts::{Name, Receiver, SymbolKind};
use crate::engine::syntax::layout::{FileId, Layout, Module};

const DEFAULT: Name = Name::of("default");
/// Limits on following re-exports. Past either one, the name is taken to depend on the whole module.
const LONGEST_CHAIN: usize = 40;
const MAX_EFFORT: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Referent {
    Symbol(SymbolId),
    /// An import that the name passed through.
    Alias(SymbolId),
    /// An import of something outside the repository.
    External(SymbolId),
    Module(Module),
    /// A module in which the name was not found, so the name may refer to anything in it.
    Somewhere(Module),
}

pub(super) struct Names {
    /// The module that each import resolves to, by file and then by import. A file's imports are resolved on first use.
    imported: Vec<OnceLock<Vec<Option<Module>>>>,
    /// By language: the files of a package that define a name.
    in_packages: Vec<FxHashMap<(u32, Name), Vec<FileId>>>,
}

impl Names {
    pub fn new(index: &Index) -> Self {
        let package_table = |layout: &dyn Layout| {
            let mut table: FxHashMap<(u32, Name), Vec<FileId>> = FxHashMap::default();
            for (package, files) in (0..).zip(layout.packages()) {
                for &file in files {
                    for entry in index.parsed(file).top_level().iter().filter(|entry| entry.import.is_none()) {
                        table.entry((package, entry.name)).or_default().push(file);
                    }
                }
            }
            table
        };
        Self {
            imported: index.sources.iter().map(|_| OnceLock::new()).collect(),
            in_packages: index
                .layouts()
                .into_iter()
                .map(|layout| layout.map(package_table).unwrap_or_default())
                .collect(),
        }
    }

    pub fn imported(&self, index: &Index, file: FileId, import: u32) -> Option<Module> {
        let resolve_all = || {
            let (facts, mut last) = (index.facts(file), ("", None));
            let modules = facts.imports.iter().map(|import| {
                let written = facts.text(import.module);
                if written != last.0 {
                    last = (written, if written.is_empty() { None } else { index.resolve(file, written) });
                }
                last.1
            });
            modules.collect()
        };
        self.imported[file.0 as usize].get_or_init(resolve_all)[import as usize]
    }
}

/// The result of resolving a dotted path.
#[derive(Clone)]
pub(super) struct Resolved {
    targets: Range<usize>,
    /// The path continues past a definition into its members, as `get` does in `app.get`.
    pub continues_into_members: bool,
}

/// Resolves the paths of one source file, each once.
pub(super) struct Resolver<'a> {
    index: &'a Index,
    names: &'a Names,
    layout: &'a dyn Layout,
    language: usize,
    file: FileId,
    resolved: Vec<Option<Resolved>>,
    targets: Vec<Referent>,
    /// The lookups in progress, used to detect import cycles.
    active: Vec<(FileId, Name)>,
    searched_wildcards: FxHashSet<(FileId, Name)>,
    /// Every module that was looked into, with repeats.
    pub consulted: Vec<Module>,
    /// The number of files searched for the current name.
    effort: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(index: &'a Index, names: &'a Names, file: FileId) -> Option<Self> {
        let language = index.source(file)?.language;
        Some(Self {
            index,
            names,
            layout: index.layout_of(language),
            language,
            file,
            resolved: vec![None; index.facts(file).paths.len()],
            targets: Vec::new(),
            active: Vec::new(),
            searched_wildcards: FxHashSet::default(),
            consulted: Vec::new(),
            effort: 0,
        })
    }

    pub fn targets(&self, resolved: &Resolved) -> &[Referent] {
        &self.targets[resolved.targets.clone()]
    }

    /// The definitions that a path leads to.
    pub fn symbols(&mut self, path: u32) -> Vec<SymbolId> {
        let resolved = self.path(path);
        let symbol = |target: &Referent| if let Referent::Symbol(symbol) = *target { Some(symbol) } else { None };
        self.targets(&resolved).iter().filter_map(symbol).collect()
    }

    pub fn files(&self, module: Module) -> Vec<FileId> {
        match module {
            Module::File(file) => vec![file],
            Module::Package(package) => self.layout.packages().get(package as usize).cloned().unwrap_or_default(),
        }
    }

    pub fn path(&mut self, path: u32) -> Resolved {
        if let Some(resolved) = &self.resolved[path as usize] {
            return resolved.clone();
        }
        let (step, file) = (self.index.facts(self.file).paths[path as usize], self.file);
        let resolved = match step.on {
            Receiver::Unknown => Resolved { targets: 0..0, continues_into_members: true },
            Receiver::Nested(symbol) => {
                self.collect(|this| this.targets.push(Referent::Symbol(SymbolId { file, symbol })))
            }
            Receiver::Scope => self.name(step.name),
            Receiver::Path(before) => {
                let before = self.path(before);
                self.member_of(&before, step.name)
            }
        };
        self.resolved[path as usize] = Some(resolved.clone());
        resolved
    }

    pub fn name(&mut self, name: Name) -> Resolved {
        self.collect(|this| {
            let start = this.targets.len();
            this.in_scope(this.file, name);
            if this.targets.len() == start {
                this.in_wildcard_types();
            }
        })
    }

    /// Adds the types whose members the file imports by wildcard, since an unresolved name may be one of those members.
    fn in_wildcard_types(&mut self) {
        for &import in &self.index.parsed(self.file).wildcards {
            let start = self.targets.len();
            self.follow(self.file, import);
            let found = self.targets.split_off(start);
            self.targets.extend(found.into_iter().filter(|target| matches!(target, Referent::Symbol(_))));
        }
    }

    pub fn import(&mut self, import: u32) -> Resolved {
        self.collect(|this| this.follow(this.file, import))
    }

    /// Resolves a dotted path within a module.
    pub fn within(&mut self, module: Module, dotted: &str) -> Resolved {
        let start = self.collect(|this| this.targets.push(Referent::Module(module)));
        dotted
            .split('.')
            .filter(|name| !name.is_empty())
            .fold(start, |before, name| self.member_of(&before, Name::of(name)))
    }

    fn consult(&mut self, module: Module) {
        if module != Module::File(self.file) && self.consulted.last() != Some(&module) {
            self.consulted.push(module);
        }
    }

    fn collect(&mut self, look_up: impl FnOnce(&mut Self)) -> Resolved {
        let start = self.targets.len();
        self.searched_wildcards.clear();
        self.effort = 0;
        look_up(self);
        Resolved { targets: start..self.targets.len(), continues_into_members: false }
    }

    fn member_of(&mut self, before: &Resolved, name: Name) -> Resolved {
        if !self.targets(before).iter().any(|target| matches!(target, Referent::Module(_))) {
            return Resolved { targets: before.targets.clone(), continues_into_members: true };
        }
        self.collect(|this| {
            let start = this.targets.len();
            this.targets.extend_from_within(before.targets.clone());
            this.step(start, name);
        })
    }

    /// Replaces each module in `targets[start..]` with its member called `name`.
    fn step(&mut self, start: usize, name: Name) {
        for target in self.targets.split_off(start) {
            match target {
                Referent::Module(module) if self.in_module(module, name) => {}
                // A CommonJS module is its own default export.
                Referent::Module(module) if name != DEFAULT => self.targets.push(Referent::Somewhere(module)),
                _ => self.targets.push(target),
            }
        }
    }

    fn in_scope(&mut self, file: FileId, name: Name) {
        let is_found = self.in_file(file, name)
            || self.layout.neighbours(file).is_some_and(|package| self.defined_in(package, name));
        // In Rust, a function does not shadow a crate with the same name.
        let is_function = |entry: &TopLevel| self.index.facts(file).symbol(entry.symbol).kind == SymbolKind::Function;
        if !is_found || self.layout.imports_from_scope() && self.index.parsed(file).named(name).iter().any(is_function)
        {
            self.targets.extend(self.layout.global(file, name).map(Referent::Module));
        }
    }

    fn in_module(&mut self, module: Module, name: Name) -> bool {
        let is_defined = self.defined_in(module, name);
        let submodule = self.layout.submodule(module, name);
        self.targets.extend(submodule.map(Referent::Module));
        is_defined || submodule.is_some()
    }

    fn defined_in(&mut self, module: Module, name: Name) -> bool {
        let start = self.targets.len();
        match module {
            Module::File(file) => drop(self.in_file(file, name)),
            Module::Package(package) => {
                self.consult(module);
                for &file in self.names.in_packages[self.language].get(&(package, name)).into_iter().flatten() {
                    let definitions = self.index.parsed(file).named(name).iter().filter(|entry| entry.import.is_none());
                    self.targets
                        .extend(definitions.map(|entry| Referent::Symbol(SymbolId { file, symbol: entry.symbol })));
                }
            }
        }
        self.targets.len() > start
    }

    fn in_file(&mut self, file: FileId, name: Name) -> bool {
        let (parsed, start) = (self.index.parsed(file), self.targets.len());
        self.consult(Module::File(file));
        self.effort += 1;
        if self.effort > MAX_EFFORT || self.active.len() > LONGEST_CHAIN || self.active.contains(&(file, name)) {
            return false;
        }
        self.active.push((file, name));
        for entry in parsed.named(name) {
            let symbol = SymbolId { file, symbol: entry.symbol };
            match entry.import {
                None => self.targets.push(Referent::Symbol(symbol)),
                Some(import) => {
                    let before = self.targets.len();
                    self.follow(file, import);
                    let is_external = self.targets.len() == before;
                    self.targets.push(if is_external { Referent::External(symbol) } else { Referent::Alias(symbol) });
                }
            }
        }
        if self.targets.len() == start && !parsed.wildcards.is_empty() && self.searched_wildcards.insert((file, name)) {
            parsed.wildcards.iter().for_each(|&import| self.in_wildcard(file, import, name));
        }
        self.active.pop();
        self.targets.len() > start
    }

    fn in_wildcard(&mut self, file: FileId, import: u32, name: Name) {
        let start = self.targets.len();
        self.follow(file, import);
        for target in self.targets.split_off(start) {
            if let Referent::Module(module) = target {
                self.in_module(module, name);
            }
        }
        if self.targets.len() > start {
            let symbol = self.index.facts(file).imports[import as usize].symbol;
            self.targets.push(Referent::Alias(SymbolId { file, symbol }));
        }
    }

    fn follow(&mut self, file: FileId, at: u32) {
        let (facts, start) = (self.index.facts(file), self.targets.len());
        let import = &facts.imports[at as usize];
        let mut members = import.members.iter().copied();
        match self.names.imported(self.index, file, at) {
            Some(module) => self.targets.push(Referent::Module(module)),
            None if facts.text(import.module).is_empty() => {
                members.next().into_iter().for_each(|first| self.in_scope(file, first))
            }
            None if self.layout.imports_from_scope() => self.in_scope(file, Name::of(facts.text(import.module))),
            None => return,
        }
        members.for_each(|member| self.step(start, member));
    }
}
