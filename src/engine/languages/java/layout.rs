//! Resolves Java imports and finds Java tests. A package consists of all files that declare it, in any folder.

use rustc_hash::FxHashMap;

use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::Name;
use crate::engine::syntax::layout::{
    CollectionRules, Doctests, FileId, Fixtures, ImportResolver, InexactImports, InlineTests, Module, Sources,
    TestCollector, TestFilter, TestSetup,
};

/// The unnamed package, above all others.
const ROOT: Module = Module::Package(0);

pub struct JavaLayout {
    snapshot: Snapshot,
    packages: Vec<Vec<FileId>>,
    subpackages: FxHashMap<(Module, Name), Module>,
    package_of: FxHashMap<FileId, Module>,
}

impl JavaLayout {
    pub fn new(sources: &Sources) -> Self {
        let (mut packages, mut subpackages, mut package_of) =
            (vec![Vec::new()], FxHashMap::default(), FxHashMap::default());
        for &(file, _, facts) in &sources.files {
            let mut package = ROOT;
            for name in facts.namespace.iter().flat_map(|namespace| namespace.split('.')) {
                package = *subpackages.entry((package, Name::of(name))).or_insert_with(|| {
                    packages.push(Vec::new());
                    Module::Package(packages.len() as u32 - 1)
                });
            }
            if let Module::Package(at) = package {
                packages[at as usize].push(file);
            }
            package_of.insert(file, package);
        }
        Self { snapshot: sources.snapshot.clone(), packages, subpackages, package_of }
    }
}

impl ImportResolver for JavaLayout {
    /// Resolves only packages that contain files. For example, `org.springframework` is external even if the repository
    /// has `org.springframework.samples`.
    fn resolve(&self, _: FileId, module: &str) -> Option<Module> {
        let package = module.split('.').try_fold(ROOT, |package, name| self.submodule(package, Name::of(name)))?;
        matches!(package, Module::Package(at) if !self.packages[at as usize].is_empty()).then_some(package)
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &self.packages
    }

    fn submodule(&self, parent: Module, name: Name) -> Option<Module> {
        self.subpackages.get(&(parent, name)).copied()
    }

    fn global(&self, _: FileId, name: Name) -> Option<Module> {
        self.submodule(ROOT, name)
    }

    fn neighbours(&self, file: FileId) -> Option<Module> {
        self.package_of.get(&file).copied()
    }

    fn fingerprint(&self) -> u64 {
        0
    }

    fn loaded_with(&self, _file: FileId) -> Vec<FileId> {
        Vec::new()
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

impl TestCollector for JavaLayout {
    fn rules(&self) -> CollectionRules {
        CollectionRules { composes_annotations: true, collects_imports: false }
    }

    fn collects(&self, file: FileId) -> bool {
        let path = file.path(&self.snapshot);
        let has_test_name = ["Test", "Tests", "TestCase", "IT"].iter().any(|ending| path.stem().ends_with(ending));
        !path.as_str().contains("src/main/")
            && (has_test_name || path.folder_names().any(|name| name.to_lowercase().contains("test")))
    }

    fn must_have_tests(&self, _file: FileId) -> bool {
        false
    }

    fn setup(&self) -> Option<&dyn TestSetup> {
        None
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
