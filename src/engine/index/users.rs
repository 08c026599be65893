//! Finds the direct users of a symbol.

use super::graph::Link;
use super::walk_tables::member_names;
use super::{Index, SymbolId};
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};

#[derive(Default)]
pub struct Users {
    /// The symbols that refer to this symbol, inherit from it or contain it, and those that it is registered with. A
    /// module is included only if its top-level code is such a user.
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
                // Being a member of a symbol does not count as using it.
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

    /// Whether a type has a base that runs code when it is subclassed, or that is an interface or abstract type.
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
