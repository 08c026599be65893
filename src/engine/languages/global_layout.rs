//! The layout of languages in which every file sees every class and function.

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::Name;
use crate::engine::syntax::layout::{
    CollectionRules, Doctests, FileId, Fixtures, ImportResolver, InexactImports, InlineTests, Module, Sources,
    TestCollector, TestFilter, TestSetup,
};

pub(super) struct Rules {
    /// The file extension, which `require` paths omit.
    pub extension: &'static str,
    /// Folders, beside or above the requiring file, in which a path is looked up.
    pub roots: &'static [&'static str],
    /// Files that the runner loads for the tests beside and below them.
    pub setup_names: &'static [&'static str],
    pub collects: fn(&RepoPath) -> bool,
}

pub(super) struct GlobalLayout {
    snapshot: Snapshot,
    rules: &'static Rules,
    all_files: [Vec<FileId>; 1],
}

impl GlobalLayout {
    pub fn new(sources: &Sources, rules: &'static Rules) -> Self {
        Self {
            snapshot: sources.snapshot.clone(),
            rules,
            all_files: [sources.files.iter().map(|(file, ..)| *file).collect()],
        }
    }

    fn upwards(&self, from: FileId, relative: &str) -> impl Iterator<Item = FileId> {
        let paths =
            from.path(&self.snapshot).ancestors().filter_map(move |folder| RepoPath::new(folder).join(relative));
        paths.filter_map(|path| FileId::find(&self.snapshot, path.as_str()))
    }
}

impl ImportResolver for GlobalLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let file = format!("{}{}", module.strip_suffix(self.rules.extension).unwrap_or(module), self.rules.extension);
        let roots = if module.starts_with('.') { &[""] } else { self.rules.roots };
        roots
            .iter()
            .find_map(|root| self.upwards(from, &format!("{root}/{file}")).find(|&found| found != from))
            .map(Module::File)
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &self.all_files
    }

    fn neighbours(&self, _: FileId) -> Option<Module> {
        Some(Module::Package(0))
    }

    fn fingerprint(&self) -> u64 {
        0
    }

    fn submodule(&self, _parent: Module, _name: Name) -> Option<Module> {
        None
    }

    fn global(&self, _from: FileId, _name: Name) -> Option<Module> {
        None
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

impl TestCollector for GlobalLayout {
    fn rules(&self) -> CollectionRules {
        CollectionRules { composes_annotations: false, collects_imports: false }
    }

    fn collects(&self, file: FileId) -> bool {
        (self.rules.collects)(file.path(&self.snapshot))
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

impl TestSetup for GlobalLayout {
    fn setup_files(&self, test_file: FileId) -> Vec<FileId> {
        self.rules.setup_names.iter().flat_map(|name| self.upwards(test_file, name)).collect()
    }

    fn is_setup(&self, _file: FileId) -> bool {
        false
    }
}
