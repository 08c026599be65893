//! Finds changed code that no endpoint reaches, but that an application runs or hands to a library at start-up.
//!
//! The library may call such code for any request. Examples are a JSON encoder, a path converter and a signal listener.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::graph::{Link, Node, closure};
use super::{FileRole, Impact, Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::{Gap, RepoPath};
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::wording::RouteGap;

impl Impact {
    /// Returns a gap that names the changed start-up code. `is_settings` recognises an application's settings files.
    pub fn start_up_gap(&self, is_settings: fn(&RepoPath) -> bool) -> Option<Gap> {
        let head = self.head();
        let linked = &self.affected().linked;
        let sources = self.files().iter().filter(|file| file.role == FileRole::Source);
        let mut unlinked: Vec<SymbolId> = sources.flat_map(|file| &file.changed).copied().collect();
        unlinked.retain(|&id| {
            !matches!(head.symbol(id).kind, SymbolKind::Module | SymbolKind::Import | SymbolKind::Value)
                && !linked.contains(&id)
                && !head.exact().registrations.contains(&id)
        });
        if unlinked.is_empty() {
            return None;
        }
        let reached = head.reached_from_start_up(start_up_symbols(head, is_settings));
        unlinked.retain(|&id| reached.distance(id).is_some());
        if unlinked.is_empty() {
            return None;
        }
        let places: BTreeSet<String> = unlinked.iter().map(|&id| head.location(id).to_string()).collect();
        Some(RouteGap::StartUpCode { places: &places }.into())
    }
}

/// Returns the symbols that run at start-up: code that registers routes, the top-level statements that it loads, the
/// settings, and code that registers listeners.
fn start_up_symbols(index: &Index, is_settings: fn(&RepoPath) -> bool) -> Vec<SymbolId> {
    let graph = index.graph();
    let tables = index.exact();
    let routing_files: FxHashSet<FileId> = tables.registrations.iter().map(|id| id.file).collect();
    let modules = routing_files.iter().map(|&file| SymbolId::module(file));
    let loaders = modules.chain(tables.registrations.iter().copied()).map(|id| graph.node(id));
    let loaded: FxHashSet<Node> = closure(loaders, |node| {
        graph.uses(node).iter().filter(|(_, link)| *link == Link::Loads).map(|&(used, _)| used)
    });
    let language_of = |file: FileId| index.language(file).map(|language| language.name());
    let web_languages: FxHashSet<_> = routing_files.iter().map(|&file| language_of(file)).collect();
    let registrars: Vec<Name> = CONVENTIONS.listener_registrars.iter().map(|name| Name::of(name)).collect();

    let mut starts = Vec::new();
    for file in index.sources() {
        if index.is_test_code(file) || !web_languages.contains(&language_of(file)) {
            continue;
        }
        let holds_settings = is_settings(index.path(file));
        for id in index.symbols_of(file).skip(1) {
            let node = graph.node(id);
            let known = &tables.symbols[node as usize];
            let runs_at_start_up = match known.kind {
                SymbolKind::Statement => holds_settings || loaded.contains(&node),
                SymbolKind::Value => holds_settings || routing_files.contains(&file) && loaded.contains(&node),
                _ => false,
            };
            if !known.is_handler
                && (runs_at_start_up || known.is_registration || registers_listener(index, id, &registrars))
            {
                starts.push(id);
            }
        }
    }
    starts
}

/// Whether a symbol registers a listener from code that runs automatically. That means a decorator, a top-level
/// statement of an imported file, or a method that a library calls, such as Django's `AppConfig.ready`.
fn registers_listener(index: &Index, id: SymbolId, registrars: &[Name]) -> bool {
    let graph = index.graph();
    let facts = index.facts(id.file);
    let symbol = index.symbol(id);
    let runs_by_itself = symbol.traits.contains(Traits::DECORATED)
        || symbol.traits.contains(Traits::RUNS_ON_LOAD) && index.is_used(id.file)
        || graph.open_types.contains(&graph.node(SymbolId { symbol: symbol.parent, ..id }));
    runs_by_itself
        && facts.uses_of(id.symbol).iter().any(|used| registrars.contains(&facts.paths[used.path as usize].name))
}
