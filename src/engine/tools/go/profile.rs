//! Go's cover profiles, and the import paths by which they name files.

use std::collections::BTreeMap;

use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Branch;
use crate::engine::repo::Snapshot;
use crate::engine::tools::formats::go_profile::{self, ProfileBlock};
use crate::engine::tools::package::folders_holding;

pub(super) struct Modules<'a> {
    snapshot: &'a Snapshot,
    /// The root of each of the repository's modules, by its name.
    pub roots: BTreeMap<String, RepoPath>,
}

impl<'a> Modules<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let named = |root: RepoPath| {
            let manifest = snapshot.text(root.join("go.mod")?.as_str())?;
            let name =
                manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
            Some((name.trim_matches('"').to_owned(), root))
        };
        Self { snapshot, roots: folders_holding(snapshot, &["go.mod"]).into_iter().filter_map(named).collect() }
    }

    /// The committed file that a profile names by its import path.
    pub fn file(&self, name: &str) -> Option<RepoPath> {
        let mut paths = self
            .roots
            .iter()
            .rev()
            .filter_map(|(module, root)| root.join(name.strip_prefix(module)?.strip_prefix('/')?));
        paths.find(|path| self.snapshot.contains(path.as_str()))
    }

    pub fn import_path(&self, folder: &RepoPath) -> Option<String> {
        let around = self.roots.iter().filter(|(_, root)| folder.is_under(root.as_str()));
        let (module, root) = around.max_by_key(|(_, root)| root.as_str().len())?;
        Some(if folder == root { module.clone() } else { format!("{module}/{}", folder.relative_to(root.as_str())?) })
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Block {
    pub file: RepoPath,
    pub start: Branch,
    /// Its last line, and the column after it.
    pub end: (u32, u32),
}

/// A line of a profile, with its count.
pub(super) fn block(line: &str, file_named: &dyn Fn(&str) -> Option<RepoPath>) -> Option<(Block, u64)> {
    let ProfileBlock { name, start, end, count } = go_profile::block(line)?;
    Some((Block { file: file_named(name)?, start, end }, count))
}
