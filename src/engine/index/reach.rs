//! File-level queries on the graph, such as which files depend directly on others.

use std::collections::BTreeSet;

use super::graph::Edge;
use super::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::RepoPath;
use crate::engine::syntax::facts::{SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

impl Index {
    pub fn symbols_of(&self, file: FileId) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.facts(file).symbols.len() as u32).map(move |symbol| SymbolId { file, symbol })
    }

    /// Returns these files and the files that use them directly.
    pub fn direct_dependents(&self, files: &[FileId]) -> BTreeSet<FileId> {
        let graph = self.graph();
        let changed = files.iter().flat_map(|&file| self.symbols_of(file)).map(|symbol| graph.node(symbol));
        let is_first_step = |edge: Edge| graph.symbol(edge.to).is_none_or(|used| files.contains(&used.file));
        graph.spread(changed, is_first_step).touched().filter_map(|(node, _)| Some(graph.symbol(node)?.file)).collect()
    }

    /// Returns the nearest functions that use one of these symbols, either by name or through imports and variables.
    /// The search does not continue past a function.
    pub fn nearest_users(&self, symbols: &[SymbolId]) -> Vec<SymbolId> {
        let graph = self.graph();
        let is_user = |id: &SymbolId| self.symbol(*id).is_function() && !symbols.contains(id);
        let passes_on = |id: SymbolId| matches!(self.symbol(id).kind, SymbolKind::Value | SymbolKind::Import);
        // Methods are linked by name, through graph nodes that are not symbols. Follow those nodes only if a symbol is
        // a method.
        let has_method = symbols.iter().any(|&id| self.symbol(id).kind == SymbolKind::Method);
        let may_follow =
            |edge: Edge| graph.symbol(edge.to).map_or(has_method, |id| symbols.contains(&id) || passes_on(id));
        let spread = graph.spread(symbols.iter().map(|&symbol| graph.node(symbol)), may_follow);
        spread.touched().filter_map(|(node, _)| graph.symbol(node)).filter(is_user).collect()
    }

    /// The symbols that have one of these traits.
    pub fn symbols_with(&self, traits: Traits) -> impl Iterator<Item = SymbolId> {
        let files = self.sources().filter(move |&file| self.parsed(file).traits.intersects(traits));
        files.flat_map(|file| self.symbols_of(file)).filter(move |&id| self.symbol(id).traits.intersects(traits))
    }

    /// The module that a file belongs to: the file itself, or its folder in languages where a folder is a package.
    pub fn module_of(&self, file: FileId) -> RepoPath {
        let path = self.path(file);
        match path.parent() {
            _ if !CONVENTIONS.folder_module_extensions.contains(&path.extension()) => path.clone(),
            folder if folder.is_root() => RepoPath::new("."),
            folder => folder,
        }
    }
}
