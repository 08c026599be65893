//! Finds docstring changes that count as code changes. A docstring is treated as a comment unless the program reads it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Link, Node};
use super::{Index, SymbolId};
use crate::engine::syntax::facts::{Facts, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;

/// Returns the symbols in a file of the head whose docstring is read at run time and differs from the one in `old`.
pub(super) fn changed_and_read(old: &Facts, head: &Index, file: FileId) -> Vec<SymbolId> {
    let mut changed = changed_in(old, head, file);
    if changed.is_empty() {
        return changed;
    }
    let graph = head.graph();
    let mut readers: FxHashSet<Node> = FxHashSet::default();
    for id in head.symbols_with(Traits::READS_DOCSTRINGS) {
        // Enclosing symbols count as readers too, since a decorator or base class reads docstrings in a nested function
        // or a method.
        readers.extend(head.facts(id.file).lineage(id.symbol).map(|symbol| graph.node(SymbolId { symbol, ..id })));
    }
    changed.retain(|&id| !readers.is_empty() && is_read(head, id, &readers));
    changed
}

fn changed_in(old: &Facts, head: &Index, file: FileId) -> Vec<SymbolId> {
    let new = head.facts(file);
    if old.docstrings == new.docstrings {
        return Vec::new();
    }
    let mut before: FxHashMap<String, Vec<Option<u64>>> = FxHashMap::default();
    for at in 0..old.symbols.len() as u32 {
        before.entry(old.qualified_name(at)).or_default().push(old.docstring_of(at));
    }
    let differs = |id: &SymbolId| {
        let digests = before.get(&new.qualified_name(id.symbol));
        digests.is_some_and(|digests| !digests.contains(&new.docstring_of(id.symbol)))
    };
    head.symbols_of(file).filter(differs).collect()
}

/// Whether code that reads docstrings may receive this symbol: it refers to the symbol, is used together with it as in
/// `describe(fare)`, or is its decorator or base class.
fn is_read(head: &Index, id: SymbolId, readers: &FxHashSet<Node>) -> bool {
    let graph = head.graph();
    let facts = head.facts(id.file);
    let meets_a_reader = |node: Node| readers.contains(&node) || names_any(graph, node, readers);
    let mut holders = vec![id];
    // A method's docstring can also be read through its class.
    if facts.symbol(id.symbol).kind == SymbolKind::Method {
        holders.push(SymbolId { symbol: facts.symbol(id.symbol).parent, ..id });
    }
    holders.into_iter().any(|holder| {
        let node = graph.node(holder);
        let symbol = head.symbol(holder);
        let is_handed_over = symbol.kind == SymbolKind::Type || symbol.traits.contains(Traits::DECORATED);
        (is_handed_over && meets_a_reader(node))
            || graph.users(node).any(|&(user, link)| link == Link::Reads && meets_a_reader(user))
    })
}

fn names_any(graph: &Graph, node: Node, others: &FxHashSet<Node>) -> bool {
    graph.uses(node).iter().any(|(used, link)| matches!(link, Link::Reads | Link::Inherits) && others.contains(used))
}
