//! Collects a file's [`Accesses`]. Local variables are resolved as they are met, since their declarations come first.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use crate::engine::syntax::accesses::{Accesses, Declaration, Declared, EncodedAccesses, Origin, Source, Step};
use crate::engine::syntax::facts::{Name, SymbolKind, Traits};

/// The maximum number of names in a chain. For a longer chain, only the last names are recorded.
pub const LONGEST_CHAIN: usize = 8;

/// The names of a chain, first to last.
#[derive(Clone, Default)]
pub struct Chain<'a> {
    pub names: Vec<&'a str>,
    /// False if the first name is a member of an expression that is not itself a chain of names.
    pub is_rooted: bool,
}

#[derive(Default)]
pub(super) struct Chains {
    accesses: Accesses,
    known: FxHashMap<(Origin, Name), u32>,
    /// The step of each variable, by its function and name.
    variables: FxHashMap<(u32, Name), u32>,
    pub sees_members: bool,
}

impl Chains {
    fn step(&mut self, on: Origin, name: &str) -> u32 {
        let Accesses { steps, names, .. } = &mut self.accesses;
        *self.known.entry((on, Name::of(name))).or_insert_with(|| {
            let start = names.len() as u32;
            names.push_str(name);
            steps.push(Step { on, name: start..names.len() as u32 });
            steps.len() as u32 - 1
        })
    }

    pub fn finish(mut self) -> EncodedAccesses {
        self.accesses.used.sort_unstable();
        self.accesses.used.dedup();
        self.accesses.declarations.sort_by_key(|declaration| declaration.owner);
        EncodedAccesses::new(&self.accesses)
    }
}

impl Builder {
    /// Whether to record member accesses in the current symbol. They are skipped in tests, since an HTTP request never
    /// runs a test.
    pub fn keeps_accesses(&self) -> bool {
        !self.is_inside(Traits::TEST | Traits::FIXTURE | Traits::SUITE_BASE)
    }

    fn enclosing(&self, kind: SymbolKind) -> Option<u32> {
        self.facts.lineage(self.current).find(|&at| self.facts.symbol(at).kind == kind)
    }

    fn first_step(&mut self, name: &str) -> u32 {
        let is_own = matches!(name, "self" | "this" | "cls" | "Self") || name == self.receiver;
        if (is_own || name == "super")
            && let Some(method) = self.enclosing(SymbolKind::Method).or(self.enclosing(SymbolKind::Type))
        {
            return self.chains.step(if is_own { Origin::Own(method) } else { Origin::Super(method) }, name);
        }
        let key = Name::of(name);
        let variable = self.facts.lineage(self.current).find_map(|scope| self.chains.variables.get(&(scope, key)));
        variable.copied().unwrap_or_else(|| {
            let owner = if self.chains.sees_members { self.enclosing(SymbolKind::Type) } else { None };
            self.chains.step(Origin::Scope(owner), name)
        })
    }

    /// Records the steps of a chain, and returns the index of the last one.
    pub fn chain(&mut self, chain: &Chain) -> Option<u32> {
        let (first, rest) = chain.names.split_first()?;
        let first = if chain.is_rooted { self.first_step(first) } else { self.chains.step(Origin::Unknown, first) };
        Some(rest.iter().fold(first, |step, name| self.chains.step(Origin::Member(step), name)))
    }

    pub fn access(&mut self, chain: &Chain) {
        let used = self.chain(chain).map(|step| (self.current, step));
        self.chains.accesses.used.extend(used);
    }

    /// Records that a name is bound in the open symbol: as a field of a type, as a module-level variable, or as a local
    /// one.
    pub fn bind(&mut self, name: &str, source: Option<Source>) {
        match self.within() {
            SymbolKind::Type => self.declare_field(Declared::Field(Name::of(name)), source),
            SymbolKind::Value if self.symbol().name == Name::of(name) => self.declare_result(source),
            _ => {
                let facts = &self.facts;
                let scope = facts.lineage(self.current).find(|&at| facts.symbol(at).kind != SymbolKind::Statement);
                let key = (scope.unwrap_or(self.current), Name::of(name));
                let origin = |step: &u32| self.chains.accesses.steps[*step as usize].on;
                let has_type = matches!(
                    self.chains.variables.get(&key).map(origin),
                    Some(Origin::Variable(Some(Source::Type(_))))
                );
                // A later assignment does not change a declared type.
                if !has_type || matches!(source, Some(Source::Type(_))) {
                    let step = self.chains.step(Origin::Variable(source), name);
                    self.chains.variables.insert(key, step);
                }
            }
        }
    }

    /// Declares a field of the type around the open symbol.
    pub fn declare_field(&mut self, what: Declared, source: Option<Source>) {
        if let Some((owner, source)) = self.enclosing(SymbolKind::Type).zip(source) {
            self.chains.accesses.declarations.push(Declaration { owner, what, source });
        }
    }

    pub fn declare_result(&mut self, source: Option<Source>) {
        let declaration = source.map(|source| Declaration { owner: self.current, what: Declared::Result, source });
        self.chains.accesses.declarations.extend(declaration);
    }
}
