//! Resolves Java imports and finds Java tests. A package consists of all files that declare it, in any folder.

use rustc_hash::FxHashMap;

use crate::engine::model::TestId;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::{Facts, Name, Symbol, Traits};
use crate::engine::syntax::layout::{FileId, ForeignFixture, ImportResolver, Module, Sources, TestCollector};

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
    /// `org.springframework` is not in the repository just because `org.springframework.samples` is.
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

    fn guesses(&self, _from: FileId, _module: &str) -> Vec<FileId> {
        Vec::new()
    }

    fn substitutes(&self, _from: FileId, _module: &str) -> Vec<FileId> {
        Vec::new()
    }

    fn looks_local(&self, _from: FileId, _module: &str) -> bool {
        false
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
}

impl TestCollector for JavaLayout {
    fn collects(&self, file: FileId) -> bool {
        let path = file.path(&self.snapshot);
        let has_test_name = ["Test", "Tests", "TestCase", "IT"].iter().any(|ending| path.stem().ends_with(ending));
        !path.as_str().contains("src/main/")
            && (has_test_name || path.folder_names().any(|name| name.to_lowercase().contains("test")))
    }

    fn composes_annotations(&self) -> bool {
        true
    }

    fn has_inline_tests(&self, _file: FileId) -> bool {
        false
    }

    fn is_only_for_tests(&self, _file: FileId) -> bool {
        false
    }

    fn setup_files(&self, _test_file: FileId) -> Vec<FileId> {
        Vec::new()
    }

    fn is_setup(&self, _file: FileId) -> bool {
        false
    }

    fn is_fixture_for_all(&self, _name: &str) -> bool {
        false
    }

    fn foreign_fixture(&self, _name: Name) -> ForeignFixture {
        ForeignFixture::Has(Traits::empty())
    }

    fn doctests(&self, _file: FileId, _facts: &Facts) -> Vec<(TestId, u32)> {
        Vec::new()
    }

    fn has_doctests(&self) -> bool {
        false
    }

    fn must_have_tests(&self, _file: FileId) -> bool {
        false
    }

    fn collects_imports(&self) -> bool {
        false
    }

    fn is_test(&self, _file: FileId, symbol: &Symbol, _label: &str) -> bool {
        symbol.traits.contains(Traits::TEST)
    }

    fn is_suite(&self, _file: FileId, symbol: &Symbol, _label: &str) -> bool {
        symbol.traits.contains(Traits::SUITE)
    }
}
