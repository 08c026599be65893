//! The layout of languages in which every file sees every class and function.

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;
use crate::engine::syntax::layout::{FileId, Layout, Module, Sources};

pub(super) struct Rules {
    /// What a required path leaves out.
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

impl Layout for GlobalLayout {
    fn resolve(&self, from: FileId, module: &str) -> Option<Module> {
        let file = format!("{}{}", module.strip_suffix(self.rules.extension).unwrap_or(module), self.rules.extension);
        let roots = if module.starts_with('.') { &[""] } else { self.rules.roots };
        roots
            .iter()
            .find_map(|root| self.upwards(from, &format!("{root}/{file}")).find(|&found| found != from))
            .map(Module::File)
    }

    fn collects(&self, file: FileId) -> bool {
        (self.rules.collects)(file.path(&self.snapshot))
    }

    fn packages(&self) -> &[Vec<FileId>] {
        &self.all_files
    }

    fn neighbours(&self, _: FileId) -> Option<Module> {
        Some(Module::Package(0))
    }

    fn setup_files(&self, test_file: FileId) -> Vec<FileId> {
        self.rules.setup_names.iter().flat_map(|name| self.upwards(test_file, name)).collect()
    }
}
