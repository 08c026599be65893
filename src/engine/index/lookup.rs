//! Resolves a dotted name in a file to what it refers to.

use super::names::{Referent, Resolver};
use super::{Index, SymbolId};
use crate::engine::syntax::facts::Name;
use crate::engine::syntax::layout::FileId;

/// What a name refers to. If no field is set, the name is built in, inherited or undefined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meaning {
    pub symbols: Vec<SymbolId>,
    /// The files of the module that the name refers to, or in which it was not found.
    pub files: Vec<FileId>,
    /// Whether the name was looked for in `files`, and not found.
    pub is_missing: bool,
    /// Whether it comes from outside the repository.
    pub is_foreign: bool,
    /// The index, among the file's imports, of the one that binds the first name.
    pub import: Option<usize>,
    /// How many parts of the dotted name were resolved. The rest are members of a definition.
    pub followed: usize,
}

impl Meaning {
    /// Whether the name is built in, inherited or not defined at all.
    pub fn is_undefined(&self) -> bool {
        self.symbols.is_empty() && self.files.is_empty() && !self.is_foreign
    }
}

impl Index {
    pub fn look_up(&self, file: FileId, names: &[&str]) -> Meaning {
        let (Some(mut resolver), Some(first)) = (Resolver::new(self, self.names(), file), names.first()) else {
            return Meaning::default();
        };
        let bound = self.parsed(file).named(Name::of(first));
        let import = bound.iter().find_map(|entry| entry.import).map(|at| at as usize);
        let mut meaning = Meaning { import, followed: 1, ..Meaning::default() };
        let mut resolved = resolver.name(Name::of(first));
        for name in &names[1..] {
            let module = |target: &Referent| if let Referent::Module(module) = *target { Some(module) } else { None };
            let Some(module) = resolver.targets(&resolved).iter().find_map(module) else { break };
            resolved = resolver.within(module, name);
            meaning.followed += 1;
        }
        for &target in resolver.targets(&resolved) {
            match target {
                Referent::Symbol(symbol) => meaning.symbols.push(symbol),
                Referent::Module(module) | Referent::Somewhere(module) => {
                    meaning.files.extend(resolver.files(module));
                    meaning.is_missing |= matches!(target, Referent::Somewhere(_));
                }
                Referent::External(_) => meaning.is_foreign = true,
                Referent::Alias(_) => {}
            }
        }
        meaning
    }
}
