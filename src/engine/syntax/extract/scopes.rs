//! Resolves names within a file: decides which are local variables, which are nested definitions, and which are left
//! for the linker.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use crate::engine::syntax::facts::{Name, PathStep, Receiver, Role, Symbol, SymbolKind, Traits, Use};

pub(super) struct Mention {
    pub symbol: u32,
    pub names: Range<u32>,
    pub role: Role,
    /// False if the path starts with a member of an unnamed value, and so is not looked up in a scope.
    pub starts_in_scope: bool,
}

pub(super) struct Local {
    pub symbol: u32,
    pub name: Name,
    pub reach: Reach,
}

/// The scope of a local variable. If a name is declared several times, the greatest value wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// One block of the function. Outside it, the name may still refer to a global.
    Block,
    Function,
    /// The function declared the name global.
    Nowhere,
}

/// A use of an outer variable: the declaring symbol, the variable's name, the using symbol, and whether it only reads.
type OuterUse = (u32, Name, u32, bool);

#[derive(Default)]
struct Paths {
    steps: Vec<PathStep>,
    known: FxHashMap<PathStep, u32>,
}

impl Paths {
    fn intern(&mut self, mut on: Receiver, names: &[Name]) -> Option<u32> {
        let mut path = None;
        for &name in names {
            let step = PathStep { on, name };
            let at = *self.known.entry(step).or_insert_with(|| {
                self.steps.push(step);
                self.steps.len() as u32 - 1
            });
            (on, path) = (Receiver::Path(at), Some(at));
        }
        path
    }
}

impl Builder {
    pub(super) fn settle_uses(&mut self, sees_members: bool) {
        let mut locals: FxHashMap<(u32, Name), Reach> = FxHashMap::default();
        for local in &self.locals {
            let reach = locals.entry((local.symbol, local.name)).or_insert(local.reach);
            *reach = local.reach.max(*reach);
        }
        let nested = self.nested_definitions();
        let (mut paths, mut uses) = (Paths::default(), Vec::with_capacity(self.mentions.len()));
        let is_test = |symbol: u32| self.facts.symbol(symbol).traits.contains(Traits::TEST);
        let has_writing_tests =
            self.mentions.iter().any(|mention| mention.role == Role::Writes && is_test(mention.symbol));
        let mut outer_uses = Vec::new();
        for mention in std::mem::take(&mut self.mentions) {
            let names = &self.names[mention.names.start as usize..mention.names.end as usize];
            let mut add = |on, names| {
                uses.extend(paths.intern(on, names).map(|path| (mention.symbol, Use { path, role: mention.role })));
            };
            let Some(&first) = names.first() else { continue };
            if !mention.starts_in_scope || matches!(mention.role, Role::Requests | Role::Generated) {
                add(if mention.starts_in_scope { Receiver::Scope } else { Receiver::Unknown }, names);
                continue;
            }
            let (mut is_hidden, mut scope, mut declared_in) = (false, mention.symbol, None);
            while scope != 0 && !is_hidden {
                let is_open = sees_members || scope == mention.symbol || !self.holds_members(scope);
                if let Some(&definition) = nested.get(&(scope, first)).filter(|_| is_open) {
                    add(Receiver::Nested(definition), names);
                }
                if let Some(&reach) = locals.get(&(scope, first)).filter(|&&reach| reach != Reach::Nowhere) {
                    is_hidden = reach == Reach::Function;
                    declared_in.get_or_insert(scope);
                    let mut inner = mention.symbol;
                    while inner != scope {
                        self.facts.symbols[inner as usize].traits |= Traits::CAPTURES;
                        inner = self.facts.symbol(inner).parent;
                    }
                }
                scope = self.facts.symbol(scope).parent;
            }
            if declared_in != Some(mention.symbol) && has_writing_tests {
                outer_uses.push((declared_in.unwrap_or(0), first, mention.symbol, mention.role != Role::Writes));
            }
            if is_hidden { add(Receiver::Unknown, &names[1..]) } else { add(Receiver::Scope, names) }
        }
        for (user, method) in self.sibling_methods() {
            let path = paths.intern(Receiver::Nested(method), &[self.facts.symbol(method).name]);
            uses.extend(path.map(|path| (user, Use { path, role: Role::Reads })));
        }
        self.facts.paths = paths.steps;
        self.store_uses(uses);
        self.mark_shared_state(outer_uses);
    }

    /// Returns pairs of a symbol and a method that it calls on its own object. This shows when one handler calls
    /// another.
    fn sibling_methods(&self) -> Vec<(u32, u32)> {
        let facts = &self.facts;
        let is_method = |at: &u32| facts.symbol(*at).kind == SymbolKind::Method;
        // A method that is written outside its type has the type's name in its label.
        let owner = |at: u32| (facts.symbol(at).parent, facts.label(at).rsplit_once('.').map(|(owner, _)| owner));
        let mut methods: FxHashMap<Name, Vec<u32>> = FxHashMap::default();
        for at in (0..facts.symbols.len() as u32).filter(is_method) {
            methods.entry(facts.symbol(at).name).or_default().push(at);
        }
        let siblings = |&(user, name): &(u32, Name)| {
            let (namesakes, own) = (methods.get(&name)?, owner(facts.lineage(user).find(is_method)?));
            Some(namesakes.iter().filter(move |&&at| owner(at) == own).map(move |&method| (user, method)))
        };
        self.own_calls.iter().filter_map(siblings).flatten().collect()
    }

    /// Marks tests that write to a variable of their file or suite, if another test or a helper reads it without
    /// writing.
    fn mark_shared_state(&mut self, mut uses: Vec<OuterUse>) {
        uses.sort_unstable();
        uses.dedup_by_key(|(scope, name, user, _)| (*scope, *name, *user));
        for uses in uses.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|uses| uses.iter().any(|used| !used.3)) {
            let (symbols, (scope, name, ..)) = (&mut self.facts.symbols, uses[0]);
            let is_reader =
                |symbol: &Symbol| symbol.traits.contains(Traits::TEST) || symbol.kind == SymbolKind::Function;
            let is_read = uses.iter().any(|&(.., user, only_reads)| only_reads && is_reader(&symbols[user as usize]));
            if is_read && (scope != 0 || symbols.iter().any(|it| (it.kind, it.name) == (SymbolKind::Value, name))) {
                let writers = uses.iter().filter(|used| !used.3);
                writers.for_each(|&(.., user, _)| symbols[user as usize].traits |= Traits::SHARES_STATE);
            }
        }
    }

    fn holds_members(&self, symbol: u32) -> bool {
        matches!(self.facts.symbol(symbol).kind, SymbolKind::Type | SymbolKind::Value)
    }

    fn nested_definitions(&self) -> FxHashMap<(u32, Name), u32> {
        let facts = &self.facts;
        let is_named = |kind| !matches!(kind, SymbolKind::Import | SymbolKind::Statement | SymbolKind::Callback);
        (1..facts.symbols.len() as u32)
            .filter(|&at| is_named(facts.symbol(at).kind))
            .map(|at| ((facts.scope_of(at), facts.symbol(at).name), at))
            .filter(|((scope, _), _)| *scope != 0)
            .collect()
    }

    fn store_uses(&mut self, mut uses: Vec<(u32, Use)>) {
        uses.sort_unstable();
        uses.dedup();
        let mut start = 0;
        for group in uses.chunk_by(|a, b| a.0 == b.0) {
            self.facts.symbols[group[0].0 as usize].uses = start..start + group.len() as u32;
            start += group.len() as u32;
        }
        self.facts.uses = uses.into_iter().map(|(_, used)| used).collect();
    }
}
