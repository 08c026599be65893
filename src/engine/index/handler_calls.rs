//! Resolves calls through `self` or `super` to a method that is also a handler.
//!
//! An endpoint's walk skips the other handlers of its class. Their names, such as `get`, are too common to show a call.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Link, Node, closure};
use super::{Index, SymbolId};
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};

pub(super) struct HandlerCall {
    name: Name,
    /// The method that contains the call.
    caller: SymbolId,
    is_on_super: bool,
}

/// For each symbol, its calls through `self` or `super` that use a handler's name.
pub(super) fn find(index: &Index, handlers: &FxHashSet<SymbolId>) -> FxHashMap<Node, Vec<HandlerCall>> {
    let symbols = handlers.iter().map(|&id| index.symbol(id));
    let names: FxHashSet<Name> = symbols.filter(|it| it.kind == SymbolKind::Method).map(|it| it.name).collect();
    let mut calls: FxHashMap<Node, Vec<HandlerCall>> = FxHashMap::default();
    if names.is_empty() {
        return calls;
    }
    for file in index.sources() {
        let facts = index.facts(file);
        let mut add = |symbol: u32, name: Name, is_on_super: bool| {
            if names.contains(&name)
                && let Some(method) = facts.lineage(symbol).find(|&at| facts.symbol(at).kind == SymbolKind::Method)
            {
                let call = HandlerCall { name, caller: SymbolId { file, symbol: method }, is_on_super };
                calls.entry(index.graph().node(SymbolId { file, symbol })).or_default().push(call);
            }
        };
        for &(symbol, name) in &facts.own_calls {
            add(symbol, name, false);
        }
        for (at, symbol) in (0..).zip(&facts.symbols) {
            if symbol.traits.contains(Traits::OVERRIDES) {
                add(at, symbol.name, true);
            }
        }
    }
    calls
}

impl HandlerCall {
    /// The nearest definitions of the called method. `view` is the class that serves the request, if there is one.
    pub fn targets(&self, index: &Index, view: Option<Node>) -> Vec<Node> {
        let graph = index.graph();
        let linked = |node: Node, wanted: Link| -> Vec<Node> { graph.linked(node, wanted).collect() };
        let definitions = |class: Node| -> Vec<Node> {
            let mut members = linked(class, Link::Member);
            members.retain(|&member| graph.symbol(member).is_some_and(|id| index.symbol(id).name == self.name));
            members
        };
        let is_type = |node: Node| graph.symbol(node).is_some_and(|id| index.symbol(id).kind == SymbolKind::Type);
        let mut users = graph.users(graph.node(self.caller));
        let Some(&(owner, _)) = users.find(|&&(node, link)| link == Link::Member && is_type(node)) else {
            return Vec::new();
        };
        // In a base class or mixin of the view, `self` is the view.
        let view_and_bases = closure(view, |class| linked(class, Link::Inherits).into_iter());
        let starts = match view {
            _ if self.is_on_super => linked(owner, Link::Inherits),
            Some(view) if view_and_bases.contains(&owner) => vec![view],
            _ => vec![owner],
        };
        let searched = closure(starts, |class| {
            let bases = if definitions(class).is_empty() { linked(class, Link::Inherits) } else { Vec::new() };
            bases.into_iter()
        });
        let mut targets: Vec<Node> = searched.into_iter().flat_map(definitions).collect();
        targets.sort_unstable();
        targets
    }
}
