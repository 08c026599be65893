//! The tree of modules that `mod` declares, and the workspace's libraries by name.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::languages::facts::{Name, SymbolKind, Traits};
use crate::engine::languages::layout::{FileId, Layout, Module, Sources};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

const SUPER: Name = Name::of("super");
const CRATE: Name = Name::of("crate");

pub struct CargoLayout {
    snapshot: Snapshot,
    parents: FxHashMap<FileId, FileId>,
    children: FxHashMap<(FileId, Name), FileId>,
    libraries: FxHashMap<Name, FileId>,
    /// The file that defines each macro.
    macros: FxHashMap<Name, FileId>,
}

impl CargoLayout {
    pub fn new(sources: &Sources) -> Self {
        let snapshot = sources.snapshot;
        let manifests =
            snapshot.files().filter(|entry| !sources.files.is_empty() && entry.path.file_name() == "Cargo.toml");
        let mut layout = Self {
            snapshot: snapshot.clone(),
            parents: FxHashMap::default(),
            children: FxHashMap::default(),
            libraries: manifests.filter_map(|entry| library(snapshot, &entry.path)).collect(),
            macros: FxHashMap::default(),
        };
        for &(file, _, facts) in &sources.files {
            for import in &facts.imports {
                if let Some(child) =
                    facts.text(import.module).strip_prefix("mod ").and_then(|name| layout.declared(file, name))
                {
                    layout.parents.entry(child).or_insert(file);
                    layout.children.insert((file, facts.symbol(import.symbol).name), child);
                }
            }
            let macros = facts
                .symbols
                .iter()
                .filter(|symbol| symbol.kind == SymbolKind::Value && symbol.traits.contains(Traits::IMPLICIT));
            layout.macros.extend(macros.map(|symbol| (symbol.name, file)));
        }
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

    fn root(&self, file: FileId) -> FileId {
        // Bounded, since `#[path]` can make a cycle.
        std::iter::successors(Some(file), |file| self.parents.get(file).copied()).take(64).last().unwrap_or(file)
    }

    fn first_name(&self, from: FileId, name: Name) -> Option<FileId> {
        match name {
            CRATE => Some(self.root(from)),
            SUPER => self.parents.get(&from).copied(),
            _ => self.children.get(&(from, name)).or(self.libraries.get(&name)).copied(),
        }
    }
}

fn library(snapshot: &Snapshot, manifest: &RepoPath) -> Option<(Name, FileId)> {
    let document: toml::Table = snapshot.text(manifest.as_str())?.parse().ok()?;
    let text = |table: &str, key: &str| document.get(table)?.get(key)?.as_str();
    let name = text("lib", "name").or(text("package", "name"))?.replace('-', "_");
    let root = manifest.parent().join(text("lib", "path").unwrap_or("src/lib.rs"))?;
    Some((Name::of(&name), FileId::find(snapshot, root.as_str())?))
}

impl Layout for CargoLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let file = match module.strip_prefix("mod ") {
            Some(name) => self.declared(from, name),
            None if module == "self" => Some(from),
            None => self.first_name(from, Name::of(module)),
        };
        file.map(Module::File)
    }

    /// `cargo test` only builds examples and benchmarks.
    fn collects(&self, file: FileId) -> bool {
        let root = self.root(file).path(&self.snapshot);
        root.folder().ends_with("src")
            || !root.folder_names().rev().take(2).any(|name| ["examples", "benches"].contains(&name))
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
}
