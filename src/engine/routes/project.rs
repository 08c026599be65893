//! Uses facts to pick the files that can affect routing, and holds their programs, which are loaded on demand.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::program::Program;
use super::value::last_name;
use super::{Codebase, Framework, WebStack, mentions};
use crate::engine::syntax::facts::{Facts, LiteralKind, Name, Role, SymbolKind};
use crate::engine::syntax::layout::{FileId, Module};

pub(super) const MOUNTING_METHODS: [&str; 3] = ["use", "include_router", "register_blueprint"];

pub(super) struct Project<'c> {
    pub stack: &'c dyn WebStack,
    pub code: &'c dyn Codebase,
    pub frameworks: &'static [&'static dyn Framework],
    /// The files that create routers with a framework, and all files that import them. Importers come first.
    pub roots: Vec<FileId>,
    /// The roots and their enclosing packages. These run as soon as they are imported; other files run lazily.
    eager: FxHashSet<FileId>,
    /// In the order of [`Codebase::files`].
    programs: Vec<OnceLock<Option<Program>>>,
}

/// A file that uses a framework to make routers.
struct StartingFile {
    file: FileId,
    follows_importers: bool,
    follows_subtypes: bool,
    has_plug_ins: bool,
}

pub(super) fn is_within(module: &str, package: &str) -> bool {
    // Do the cheap check first, since every import of every file is compared with every package.
    matches!(module.as_bytes().get(package.len()), None | Some(b'.' | b'/' | b':')) && module.starts_with(package)
}

impl<'c> Project<'c> {
    /// Picks the files that can affect routing. Returns `None` if no file can hold a route.
    pub fn gather(stack: &'c dyn WebStack, code: &'c dyn Codebase) -> Option<Self> {
        let (roots, eager, programs) = (Vec::new(), FxHashSet::default(), Vec::new());
        let mut project = Self { stack, code, frameworks: stack.frameworks(), roots, eager, programs };
        let seed = |&(file, facts): &(FileId, &Facts)| {
            let used: Vec<_> =
                project.frameworks.iter().filter(|framework| project.uses(file, facts, **framework)).collect();
            let follows_importers = used.iter().map(|framework| framework.follows_importers()).max()?;
            let has_plug_ins = used.iter().any(|framework| framework.has_plug_ins());
            let follows_subtypes = used.iter().any(|framework| framework.follows_subtypes());
            Some(StartingFile { file, follows_importers, follows_subtypes, has_plug_ins })
        };
        let seeds: Vec<StartingFile> = code.files().par_iter().filter_map(seed).collect();
        if seeds.is_empty() {
            return None;
        }
        project.roots = project.with_importers(&seeds);
        project.add_subtypes(&seeds);
        let packages = project.roots.iter().flat_map(|&root| project.packages_around(root));
        project.eager = packages.chain(project.roots.iter().copied()).collect();
        project.programs.resize_with(code.files().len(), OnceLock::new);
        project.eager.par_iter().for_each(|&file| _ = project.program(file));
        Some(project)
    }

    fn uses(&self, file: FileId, facts: &Facts, framework: &dyn Framework) -> bool {
        let is_its = |module: &&str| framework.packages().iter().any(|package| is_within(module, package));
        let is_used = match facts.imports.iter().map(|import| facts.text(import.module)).find(is_its) {
            Some(module) => {
                (framework.is_callable() || mentions(facts, framework.keywords()))
                    && self.code.layout().resolve(file, module).is_none()
            }
            None => framework.is_entry(facts),
        };
        let snapshot = self.code.snapshot();
        !self.code.is_test_code(file) && (is_used || framework.is_route_file(snapshot, file.path(snapshot)))
    }

    /// Adds to the roots the files whose types derive from a type of these seeds, directly or through others.
    fn add_subtypes(&mut self, seeds: &[StartingFile]) {
        let mut latest: Vec<FileId> = seeds.iter().filter(|seed| seed.follows_subtypes).map(|seed| seed.file).collect();
        let mut known: FxHashSet<FileId> = self.roots.iter().copied().collect();
        while !latest.is_empty() {
            let symbols = latest.iter().filter_map(|&file| self.facts(file)).flat_map(|facts| &facts.symbols);
            let types: FxHashSet<Name> = symbols.filter(|it| it.kind == SymbolKind::Type).map(|it| it.name).collect();
            let derives = |facts: &Facts| {
                let mut bases = facts.uses.iter().filter(|used| used.role == Role::Inherits);
                bases.any(|base| types.contains(&facts.paths[base.path as usize].name))
            };
            let files =
                self.code.files().iter().filter(|(file, facts)| !self.code.is_test_code(*file) && derives(facts));
            latest = files.map(|(file, _)| *file).filter(|file| known.insert(*file)).collect();
            self.roots.extend(&latest);
        }
    }

    /// Whether the file looks like a plug-in. Such a file is never imported, but is loaded by a file pattern and given
    /// the application.
    fn may_be_plug_in(&self, file: FileId, facts: &Facts) -> bool {
        !self.stack.has_outside_methods()
            && !self.code.is_test_code(file)
            && facts.literals.iter().any(|literal| literal.kind == LiteralKind::Url)
            && mentions(facts, &["route", "get", "post", "put", "delete"])
    }

    fn files_of(&self, module: Module) -> Vec<FileId> {
        match module {
            Module::File(file) => vec![file],
            Module::Package(package) => {
                self.code.layout().packages().get(package as usize).cloned().unwrap_or_default()
            }
        }
    }

    fn imported_by(&self, file: FileId, facts: &Facts) -> Vec<Module> {
        let layout = self.code.layout();
        let mut modules = Vec::from_iter(layout.neighbours(file));
        for imports in facts.imports.chunk_by(|a, b| facts.text(a.module) == facts.text(b.module)) {
            let Some(module) = layout.resolve(file, facts.text(imports[0].module)) else { continue };
            modules.push(module);
            for import in imports {
                let inner = |outer: &mut Module, &name| layout.submodule(*outer, name).inspect(|inner| *outer = *inner);
                modules.extend(import.members.iter().scan(module, inner));
            }
        }
        modules.sort();
        modules.dedup();
        modules
    }

    /// Returns the seeds and their transitive importers in depth-first post-order. Without cycles, each file comes
    /// after its importers.
    fn with_importers(&self, seeds: &[StartingFile]) -> Vec<FileId> {
        let mut importers: FxHashMap<Module, Vec<FileId>> = FxHashMap::default();
        let (mut packages, mut plug_ins) = (FxHashMap::<FileId, Vec<Module>>::default(), Vec::new());
        if seeds.iter().any(|seed| seed.follows_importers) {
            let files = self.code.files().par_iter().filter(|(file, _)| !self.code.is_test_code(*file));
            let imports: Vec<_> = files.map(|&(file, facts)| (file, self.imported_by(file, facts))).collect();
            for (file, modules) in imports {
                modules.into_iter().for_each(|module| importers.entry(module).or_default().push(file));
            }
            if seeds.iter().any(|seed| seed.has_plug_ins) {
                let unimported =
                    self.code.files().iter().filter(|(file, _)| !importers.contains_key(&Module::File(*file)));
                plug_ins.extend(
                    unimported.filter(|(file, facts)| self.may_be_plug_in(*file, facts)).map(|(file, _)| *file),
                );
            }
            for (package, files) in (0..).zip(self.code.layout().packages()) {
                files.iter().for_each(|&file| packages.entry(file).or_default().push(Module::Package(package)));
            }
        }
        let imported: FxHashSet<Module> = importers.keys().copied().collect();
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<(FileId, bool)> =
            seeds.iter().rev().filter(|seed| seed.follows_importers).map(|seed| (seed.file, false)).collect();
        while let Some((file, is_complete)) = pending.pop() {
            if is_complete {
                order.push(file);
            } else if seen.insert(file) {
                pending.push((file, true));
                for module in packages.remove(&file).unwrap_or_default().into_iter().chain([Module::File(file)]) {
                    pending.extend(
                        importers.remove(&module).into_iter().flatten().rev().map(|importer| (importer, false)),
                    );
                }
            }
        }
        // Visit files that nothing imports first, then files that mount routers. This decides where an import cycle is
        // entered.
        order.sort_by_cached_key(|&file| {
            let is_imported = imported.contains(&Module::File(file));
            (is_imported, is_imported && !self.facts(file).is_some_and(|facts| mentions(facts, &MOUNTING_METHODS)))
        });
        order.extend(seeds.iter().map(|seed| seed.file).chain(plug_ins).filter(|file| seen.insert(*file)));
        order
    }

    /// The files that are loaded before this one, innermost first.
    pub fn packages_around(&self, file: FileId) -> Vec<FileId> {
        let (mut files, mut next) = (vec![file], 0);
        while let Some(&inner) = files.get(next) {
            let around = self.code.layout().loaded_with(inner).into_iter().filter(|outer| !files.contains(outer));
            files.extend(around.collect::<Vec<_>>());
            next += 1;
        }
        files.split_off(1)
    }

    fn place(&self, file: FileId) -> Option<usize> {
        self.code.files().binary_search_by_key(&file, |(file, _)| *file).ok()
    }

    pub fn facts(&self, file: FileId) -> Option<&Facts> {
        Some(self.code.files()[self.place(file)?].1)
    }

    pub fn program(&self, file: FileId) -> Option<&Program> {
        self.programs[self.place(file)?].get_or_init(|| self.code.program(file)).as_ref()
    }

    pub fn is_eager(&self, file: FileId) -> bool {
        self.eager.contains(&file)
    }

    /// Returns the files of a module that define `name`. `is_method` says whether to look for a method.
    pub fn definers(&self, module: Module, name: &str, is_method: bool) -> Vec<FileId> {
        let name = Name::of(name);
        let defines = |facts: &Facts| {
            facts.symbols.iter().skip(1).any(|symbol| match symbol.kind {
                _ if symbol.name != name => false,
                SymbolKind::Method => is_method,
                SymbolKind::Import => false,
                _ => is_method || facts.symbol(symbol.parent).kind != SymbolKind::Type,
            })
        };
        let mut files = self.files_of(module);
        files.retain(|&file| self.facts(file).is_some_and(defines) && !self.code.is_test_code(file));
        files
    }

    fn packages(&self) -> impl Iterator<Item = &'static str> {
        self.frameworks.iter().flat_map(|framework| framework.packages()).copied()
    }

    pub fn is_framework(&self, name: &str) -> bool {
        self.packages().any(|package| package == name)
    }

    pub fn is_framework_name(&self, name: &str) -> bool {
        self.packages().any(|package| is_within(name, package))
    }

    /// Whether an external name is a framework's package, or one of its functions or classes that create routers.
    pub fn makes_routers(&self, name: &str) -> bool {
        let makes = |framework: &&dyn Framework| {
            framework.packages().iter().any(|package| {
                name == *package || is_within(name, package) && framework.keywords().contains(&last_name(name))
            })
        };
        self.frameworks.iter().any(makes)
    }

    /// Whether a wildcard import from an external module is known to bind `name`.
    pub fn exports(&self, module: &str, name: &str) -> bool {
        let is_its =
            |framework: &&&dyn Framework| framework.packages().iter().any(|package| is_within(module, package));
        self.frameworks.iter().filter(is_its).any(|framework| framework.keywords().contains(&name))
    }
}
