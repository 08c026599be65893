//! Maps file and class names in a report from another machine to files in the repository.

use rustc_hash::FxHashMap;

use crate::engine::index::Index;
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::RepoPath;

pub(super) struct Files<'a> {
    indexes: &'a [&'a Index],
    /// The files that a runner collects, by their names without the extension.
    by_stem: FxHashMap<&'a str, Vec<&'a RepoPath>>,
}

impl<'a> Files<'a> {
    pub fn new(indexes: &'a [&'a Index]) -> Self {
        let mut by_stem: FxHashMap<&str, Vec<&RepoPath>> = FxHashMap::default();
        for index in indexes {
            for file in index.sources().filter(|&file| index.layout(file).is_some_and(|it| it.collects(file))) {
                let path = index.path(file);
                let known = by_stem.entry(stem(path.file_name())).or_default();
                known.extend((!known.contains(&path)).then_some(path));
            }
        }
        Self { indexes, by_stem }
    }

    /// The files that a path may refer to. It may be relative to the root or to a package, or absolute on the other
    /// machine.
    pub fn at_path(&self, path: &str) -> Vec<RepoPath> {
        let Some((folders, name)) = split(path, &['/', '\\']).filter(|(_, name)| name.contains('.')) else {
            return Vec::new();
        };
        let found = self.below(&folders, stem(name), |file| file.file_name() == name);
        if !found.is_empty() {
            return found;
        }
        // A file in a language that Sprag does not parse.
        let tails = (0..=folders.len()).map(|from| [&folders[from..], &[name]].concat().join("/"));
        let mut held = tails.filter(|tail| self.indexes.iter().any(|index| index.snapshot().contains(tail)));
        Vec::from_iter(held.next().map(RepoPath::new))
    }

    /// The files that a dotted class may lie in, such as `tests.unit.test_cart.TestCart` or `org.shop.CartTest$Empty`.
    pub fn of_class(&self, class: &str) -> Vec<RepoPath> {
        let names: Vec<&str> = class.split(['.', '\\', '$']).collect();
        let found = (0..names.len()).rev().map(|at| self.below(&names[..at], names[at], is_named_by_class));
        found.into_iter().find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// The files whose trailing folder names match `folders` wherever both have one. Only the longest matches are
    /// returned.
    fn below(&self, folders: &[&str], stem: &str, fits: impl Fn(&RepoPath) -> bool) -> Vec<RepoPath> {
        let files = self.by_stem.get(stem).into_iter().flatten().filter(|file| fits(file));
        let files = files.filter(|file| file.folder_names().rev().zip(folders.iter().rev()).all(|(a, b)| a == *b));
        let reach = |file: &RepoPath| file.folder_names().count().min(folders.len());
        let mut files: Vec<RepoPath> = files.map(|&file| file.clone()).collect();
        let furthest = files.iter().map(reach).max();
        files.retain(|file| Some(reach(file)) == furthest);
        files
    }
}

/// Whether reports give the file's path as a dotted class.
pub(super) fn is_named_by_class(file: &RepoPath) -> bool {
    CONVENTIONS.dotted_class_extensions.contains(&file.extension())
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn split<'a>(path: &'a str, separators: &[char]) -> Option<(Vec<&'a str>, &'a str)> {
    let mut names: Vec<&str> = path.split(separators).filter(|name| !["", ".", ".."].contains(name)).collect();
    names.pop().map(|name| (names, name))
}
