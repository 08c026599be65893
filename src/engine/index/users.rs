//! The symbols that use another one, one step away.

use super::graph::Link;
use super::walk_tables::member_names;
use super::{Index, SymbolId};
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};

#[derive(Default)]
pub struct Users {
    /// The symbols that name it, derive from it, contain it or have it registered with them. A module is among them only
    /// if its own code does.
    pub symbols: Vec<SymbolId>,
    /// The imports that bind it.
    pub imports: Vec<SymbolId>,
    /// The symbols that may use it, by a string or a guess.
    pub uncertain: Vec<SymbolId>,
    /// For a module, the symbols that load code by a computed name.
    pub loaders: Vec<SymbolId>,
}

impl Index {
    pub fn users_of(&self, id: SymbolId) -> Users {
        let graph = self.graph();
        let mut users = Users::default();
        for &(node, link) in graph.users(graph.node(id)) {
            match (graph.symbol(node), link) {
                (_, Link::Loads) => {}
                (Some(user), Link::Member | Link::Alias) if user.symbol == 0 => {}
                (Some(user), Link::MayRead) => users.uncertain.push(user),
                (Some(user), _) if self.symbol(user).kind == SymbolKind::Import => users.imports.push(user),
                // A member does not use its owner by belonging to it.
                (Some(user), Link::Enclosed) if self.owner_of(user) == Some(id) => {}
                (Some(user), _) => users.symbols.push(user),
                (None, _) => users.loaders.extend(graph.users(node).filter_map(|&(loader, _)| graph.symbol(loader))),
            }
        }
        users
    }

    /// The methods of a type and of its bases.
    pub fn methods_of(&self, class: SymbolId) -> Vec<SymbolId> {
        let graph = self.graph();
        let members = self.with_bases(class).into_iter().flat_map(|owner| graph.linked(owner, Link::Member));
        let inner = |id: SymbolId| self.facts(id.file).children(id.symbol).map(move |symbol| SymbolId { symbol, ..id });
        let members = members.filter_map(|member| graph.symbol(member)).flat_map(|id| inner(id).chain([id]));
        let mut methods: Vec<SymbolId> = members.filter(|&id| self.symbol(id).kind == SymbolKind::Method).collect();
        methods.sort_unstable();
        methods
    }

    /// Whether defining a type runs code of one of its bases, or adds to the implementations of an interface.
    pub fn derives_from_hook(&self, class: SymbolId) -> bool {
        let mut bases = self.with_bases(class).into_iter().filter_map(|base| self.graph().symbol(base));
        bases
            .any(|base| base != class && self.symbol(base).traits.intersects(Traits::HOOKS_SUBTYPES | Traits::ABSTRACT))
    }

    /// Whether a symbol uses a member of this name, on any value.
    pub fn uses_member(&self, user: SymbolId, name: Name) -> bool {
        member_names(self.facts(user.file), user.symbol).any(|used| used == name)
    }
}
