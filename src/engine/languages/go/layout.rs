//! Resolves Go imports and finds Go tests. A package is a folder, and `go.mod` gives the folders their import paths.

use rustc_hash::FxHashMap;

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::Name;
use crate::engine::syntax::layout::{
    CollectionRules, Doctests, FileId, Fixtures, ImportResolver, InexactImports, InlineTests, Module, Sources,
    TestCollector, TestFilter, TestSetup,
};

/// Each folder has three consecutive packages. These are their offsets from the first.
const PRODUCTION: u32 = 0;
const WITH_TESTS: u32 = 1;
const EXTERNAL_TESTS: u32 = 2;

pub struct GoLayout {
    snapshot: Snapshot,
    /// Each module's path and folder, the longest path first.
    modules: Vec<(String, RepoPath)>,
    packages: Vec<Vec<FileId>>,
    /// The index of each folder's first package.
    by_folder: FxHashMap<RepoPath, u32>,
    package_of: FxHashMap<FileId, u32>,
    /// Packages whose name differs from their folder's.
    oddly_named: FxHashMap<Name, u32>,
}

impl GoLayout {
    pub fn new(sources: &Sources) -> Self {
        let snapshot = sources.snapshot;
        let manifests =
            snapshot.files().filter(|entry| !sources.files.is_empty() && entry.path.file_name() == "go.mod");
        let module_of = |path: &RepoPath| {
            let text = snapshot.text(path.as_str())?;
            let name = text.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
            Some((name.trim_matches('"').to_owned(), path.parent()))
        };
        let mut modules: Vec<_> = manifests.filter_map(|entry| module_of(&entry.path)).collect();
        modules.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        let mut layout = Self {
            snapshot: snapshot.clone(),
            modules,
            packages: Vec::new(),
            by_folder: FxHashMap::default(),
            package_of: FxHashMap::default(),
            oddly_named: FxHashMap::default(),
        };
        for &(file, path, facts) in &sources.files {
            layout.add(file, path, facts.namespace.as_deref().unwrap_or_default());
        }
        layout
    }

    fn add(&mut self, file: FileId, path: &RepoPath, name: &str) {
        let first = *self.by_folder.entry(path.parent()).or_insert_with(|| {
            self.packages.extend([Vec::new(), Vec::new(), Vec::new()]);
            self.packages.len() as u32 - 3
        });
        let scopes: &[u32] = match self.collects(file) {
            false => &[PRODUCTION, WITH_TESTS],
            true if name.ends_with("_test") => &[EXTERNAL_TESTS],
            true => &[WITH_TESTS],
        };
        scopes.iter().for_each(|scope| self.packages[(first + scope) as usize].push(file));
        self.package_of.insert(file, first + scopes[0]);
        if scopes[0] == PRODUCTION && name != "main" && path.folder_names().next_back() != Some(name) {
            self.oddly_named.insert(Name::of(name), first);
        }
    }

    fn files_beside(&self, file: FileId, scope: u32) -> &[FileId] {
        self.package_of.get(&file).map_or(&[], |package| &self.packages[(package - package % 3 + scope) as usize])
    }
}

impl ImportResolver for GoLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let folder =
            self.modules.iter().find_map(|(name, folder)| folder.join(RepoPath::new(module).relative_to(name)?))?;
        let is_own_test = self.collects(from) && from.path(&self.snapshot).folder() == folder.as_str();
        Some(Module::Package(self.by_folder.get(&folder)? + if is_own_test { WITH_TESTS } else { PRODUCTION }))
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &self.packages
    }

    fn global(&self, _: FileId, name: Name) -> Option<Module> {
        self.oddly_named.get(&name).copied().map(Module::Package)
    }

    fn neighbours(&self, file: FileId) -> Option<Module> {
        self.package_of.get(&file).copied().map(Module::Package)
    }

    /// Every file links to the package's first file, and that one links to all. This needs far fewer edges than linking
    /// every pair.
    fn loaded_with(&self, file: FileId) -> Vec<FileId> {
        let files = self.files_beside(file, PRODUCTION);
        files.iter().copied().take(if files.first() == Some(&file) { files.len() } else { 1 }).collect()
    }

    fn fingerprint(&self) -> u64 {
        0
    }

    fn submodule(&self, _parent: Module, _name: Name) -> Option<Module> {
        None
    }

    fn is_build_script(&self, _file: FileId) -> bool {
        false
    }

    fn named_by<'t>(&self, _from: FileId, _text: &'t str) -> Option<(Vec<Module>, &'t str)> {
        None
    }

    fn imports_from_scope(&self) -> bool {
        false
    }

    fn inexact_imports(&self) -> Option<&dyn InexactImports> {
        None
    }
}

impl TestCollector for GoLayout {
    fn rules(&self) -> CollectionRules {
        CollectionRules { composes_annotations: false, collects_imports: false }
    }

    fn collects(&self, file: FileId) -> bool {
        file.path(&self.snapshot).stem().ends_with("_test")
    }

    fn must_have_tests(&self, _file: FileId) -> bool {
        false
    }

    fn setup(&self) -> Option<&dyn TestSetup> {
        Some(self)
    }

    fn inline_tests(&self) -> Option<&dyn InlineTests> {
        None
    }

    fn fixtures(&self) -> Option<&dyn Fixtures> {
        None
    }

    fn doctests(&self) -> Option<&dyn Doctests> {
        None
    }

    fn test_filter(&self) -> Option<&dyn TestFilter> {
        None
    }
}

impl TestSetup for GoLayout {
    fn setup_files(&self, test_file: FileId) -> Vec<FileId> {
        let beside =
            self.files_beside(test_file, WITH_TESTS).iter().chain(self.files_beside(test_file, EXTERNAL_TESTS));
        beside.copied().filter(|&file| self.collects(file)).collect()
    }

    fn is_setup(&self, _file: FileId) -> bool {
        false
    }
}
