//! Resolves Rust paths through the module tree that `mod` declares and the workspace's libraries, and finds Rust tests.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::doctests;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{Facts, Name, Symbol, SymbolKind, Traits};
use crate::engine::syntax::layout::{
    CollectionRules, Doctests, FileId, Fixtures, ImportResolver, InexactImports, InlineTests, Module, Sources,
    TestCollector, TestFilter, TestSetup,
};

const SUPER: Name = Name::of("super");
const CRATE: Name = Name::of("crate");

pub struct CargoLayout {
    snapshot: Snapshot,
    parents: FxHashMap<FileId, FileId>,
    children: FxHashMap<(FileId, Name), FileId>,
    libraries: FxHashMap<Name, FileId>,
    /// The file that defines each macro.
    macros: FxHashMap<Name, FileId>,
    /// The files that are declared under `#[cfg(test)]`.
    test_modules: FxHashSet<FileId>,
}

impl CargoLayout {
    pub fn new(sources: &Sources) -> Self {
        let snapshot = sources.snapshot;
        let mut layout = Self {
            snapshot: snapshot.clone(),
            parents: FxHashMap::default(),
            children: FxHashMap::default(),
            libraries: libraries(snapshot),
            macros: FxHashMap::default(),
            test_modules: FxHashSet::default(),
        };
        let mut always_built: FxHashSet<FileId> = FxHashSet::default();
        for &(file, _, facts) in &sources.files {
            for import in &facts.imports {
                if let Some(child) =
                    facts.text(import.module).strip_prefix("mod ").and_then(|name| layout.declared(file, name))
                {
                    layout.parents.entry(child).or_insert(file);
                    if facts.lineage(import.symbol).any(|at| facts.symbol(at).traits.contains(Traits::TEST_ONLY)) {
                        layout.test_modules.insert(child);
                    } else {
                        always_built.insert(child);
                    }
                    layout.children.insert((file, facts.symbol(import.symbol).name), child);
                }
            }
            let macros = facts
                .symbols
                .iter()
                .filter(|symbol| symbol.kind == SymbolKind::Value && symbol.traits.contains(Traits::IMPLICIT));
            layout.macros.extend(macros.map(|symbol| (symbol.name, file)));
        }
        layout.test_modules.retain(|file| !always_built.contains(file));
        layout
    }

    /// The file of `mod name;`. `a.rs` keeps its modules in `a/`, unless it is a crate's root.
    fn declared(&self, from: FileId, name: &str) -> Option<FileId> {
        let (path, name) = (from.path(&self.snapshot), name.trim_start_matches("r#"));
        let own = path.stem();
        let places = [
            format!("{own}/{name}.rs"),
            format!("{own}/{name}/mod.rs"),
            format!("{name}.rs"),
            format!("{name}/mod.rs"),
            name.to_owned(),
        ];
        let mut files =
            places.iter().filter_map(|place| FileId::find(&self.snapshot, path.parent().join(place)?.as_str()));
        files.find(|&file| file != from)
    }

    /// The file, and the modules around it up to its crate's root.
    fn upwards(&self, file: FileId) -> impl Iterator<Item = FileId> {
        // Bounded, since `#[path]` can make a cycle.
        std::iter::successors(Some(file), |file| self.parents.get(file).copied()).take(64)
    }

    fn root(&self, file: FileId) -> FileId {
        self.upwards(file).last().unwrap_or(file)
    }

    fn first_name(&self, from: FileId, name: Name) -> Option<FileId> {
        match name {
            CRATE => Some(self.root(from)),
            SUPER => self.parents.get(&from).copied(),
            _ => self.children.get(&(from, name)).or(self.libraries.get(&name)).copied(),
        }
    }
}

/// The root file of each library, by its own name and by any name under which another crate depends on it.
fn libraries(snapshot: &Snapshot) -> FxHashMap<Name, FileId> {
    let paths = snapshot.files().map(|entry| &entry.path).filter(|path| path.file_name() == "Cargo.toml");
    let manifests: Vec<(&RepoPath, toml::Table)> =
        paths.filter_map(|path| Some((path, snapshot.text(path.as_str())?.parse().ok()?))).collect();
    let mut libraries: FxHashMap<Name, FileId> =
        manifests.iter().filter_map(|(path, document)| library(snapshot, path, document)).collect();
    let owners = manifests.iter().flat_map(|(_, at)| [Some(at), at.get("workspace").and_then(|it| it.as_table())]);
    let lists = owners.flatten().flat_map(|owner| ["dependencies", "dev-dependencies"].map(|list| owner.get(list)));
    let name_of = |name: &str| Name::of(&name.replace('-', "_"));
    for (alias, wanted) in lists.flatten().filter_map(toml::Value::as_table).flatten() {
        let root = wanted.get("package").and_then(|name| libraries.get(&name_of(name.as_str()?)).copied());
        libraries.extend(root.map(|root| (name_of(alias), root)));
    }
    libraries
}

fn library(snapshot: &Snapshot, manifest: &RepoPath, document: &toml::Table) -> Option<(Name, FileId)> {
    let text = |table: &str, key: &str| document.get(table)?.get(key)?.as_str();
    let name = text("lib", "name").or(text("package", "name"))?.replace('-', "_");
    let root = manifest.parent().join(text("lib", "path").unwrap_or("src/lib.rs"))?;
    Some((Name::of(&name), FileId::find(snapshot, root.as_str())?))
}

impl ImportResolver for CargoLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let file = match module.strip_prefix("mod ") {
            Some(name) => self.declared(from, name),
            None if module == "self" => Some(from),
            None => self.first_name(from, Name::of(module)),
        };
        file.map(Module::File)
    }

    fn is_build_script(&self, file: FileId) -> bool {
        let root = self.root(file).path(&self.snapshot);
        root.file_name() == "build.rs"
            && root.parent().join("Cargo.toml").is_some_and(|at| self.snapshot.contains(at.as_str()))
    }

    fn submodule(&self, parent: Module, name: Name) -> Option<Module> {
        let Module::File(file) = parent else { return None };
        self.parents.get(&file).copied().filter(|_| name == SUPER).map(Module::File)
    }

    fn global(&self, from: FileId, name: Name) -> Option<Module> {
        self.first_name(from, name).or(self.macros.get(&name).copied()).map(Module::File)
    }

    fn fingerprint(&self) -> u64 {
        let (children, macros) = (self.children.iter().map(|entry| FxBuildHasher.hash_one(entry)), self.macros.iter());
        children.chain(macros.map(|entry| FxBuildHasher.hash_one(entry))).fold(0, u64::wrapping_add)
    }

    fn imports_from_scope(&self) -> bool {
        true
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &[]
    }

    fn neighbours(&self, _file: FileId) -> Option<Module> {
        None
    }

    fn loaded_with(&self, _file: FileId) -> Vec<FileId> {
        Vec::new()
    }

    fn named_by<'t>(&self, _from: FileId, _text: &'t str) -> Option<(Vec<Module>, &'t str)> {
        None
    }

    fn inexact_imports(&self) -> Option<&dyn InexactImports> {
        None
    }
}

impl TestCollector for CargoLayout {
    fn rules(&self) -> CollectionRules {
        CollectionRules { composes_annotations: false, collects_imports: false }
    }

    /// `cargo test` builds examples and benchmarks, but does not run their tests.
    fn collects(&self, file: FileId) -> bool {
        let root = self.root(file).path(&self.snapshot);
        root.folder().ends_with("src")
            || !root.folder_names().rev().take(2).any(|name| ["examples", "benches"].contains(&name))
    }

    /// A file directly in `tests` is an integration test even if no test is visible in it, since a macro may declare
    /// all of them.
    fn must_have_tests(&self, file: FileId) -> bool {
        file.path(&self.snapshot).folder_names().next_back() == Some("tests") && !self.parents.contains_key(&file)
    }

    fn setup(&self) -> Option<&dyn TestSetup> {
        None
    }

    fn inline_tests(&self) -> Option<&dyn InlineTests> {
        Some(self)
    }

    fn fixtures(&self) -> Option<&dyn Fixtures> {
        None
    }

    fn doctests(&self) -> Option<&dyn Doctests> {
        Some(self)
    }

    fn test_filter(&self) -> Option<&dyn TestFilter> {
        Some(self)
    }
}

impl InlineTests for CargoLayout {
    fn has_inline_tests(&self, _: FileId) -> bool {
        true
    }

    fn is_only_for_tests(&self, file: FileId) -> bool {
        self.upwards(file).any(|module| self.test_modules.contains(&module))
    }
}

impl Doctests for CargoLayout {
    fn in_file(&self, file: FileId, facts: &Facts) -> Vec<(TestId, u32)> {
        let (path, root) = (file.path(&self.snapshot), self.root(file));
        let is_library = self.libraries.values().any(|&library| library == root);
        let Some(text) = is_library.then(|| self.snapshot.text(path.as_str())).flatten() else { return Vec::new() };
        let below_root = path.relative_to(root.path(&self.snapshot).folder()).filter(|_| file != root);
        let module = below_root.unwrap_or_default().trim_end_matches(".rs").trim_end_matches("/mod");
        doctests::find(path, module, &text, facts)
    }
}

impl TestFilter for CargoLayout {
    fn is_test(&self, file: FileId, symbol: &Symbol, _: &str) -> bool {
        if !symbol.traits.contains(Traits::POSSIBLE_TEST) {
            return symbol.traits.contains(Traits::TEST);
        }
        // Cargo builds `tests/NAME.rs` and `tests/NAME/main.rs`. Other files there may be the input of a macro's tests.
        let root = self.root(file).path(&self.snapshot);
        let depth = if root.stem() == "main" { 2 } else { 1 };
        self.is_only_for_tests(file) || root.folder_names().rev().take(depth).any(|name| name == "tests")
    }

    fn is_suite(&self, _file: FileId, symbol: &Symbol, _label: &str) -> bool {
        symbol.traits.contains(Traits::SUITE)
    }
}
