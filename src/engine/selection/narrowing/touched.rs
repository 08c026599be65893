//! Traces an edited declaration to the functions that use it. The coverage map then gives the tests that ran those
//! functions.
//!
//! A use at load time or inside a library does not appear in any function's coverage, so the dependency graph is used
//! for it instead.

use std::collections::BTreeSet;

use super::caches::has_run;
use super::functions::{Body, measured_body};
use crate::engine::index::{Index, SymbolId, Test};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::words::identifiers;
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::{Binding, NoteKind, SymbolKind, Traits};
use crate::engine::syntax::layout::Module;

/// The code that a set of edits affects. All symbols belong to the base.
pub(super) struct Touched<'a> {
    index: &'a Index,
    map: &'a CoverageMap,
    seen: BTreeSet<SymbolId>,
    /// The functions that use the edits. The tests that ran them are affected.
    pub bodies: Vec<Body>,
    /// The symbols whose tests must be selected with the dependency graph: test code, and code that the coverage map
    /// cannot attribute to tests.
    pub seeds: BTreeSet<SymbolId>,
}

/// Whether a decorator or an annotation may hand a symbol to a library.
pub(super) fn is_marked(index: &Index, id: SymbolId) -> bool {
    index.facts(id.file).notes_of(id.symbol).iter().any(|note| note.kind == NoteKind::Mark)
}

impl<'a> Touched<'a> {
    pub fn new(index: &'a Index, map: &'a CoverageMap) -> Self {
        Self { index, map, seen: BTreeSet::new(), bodies: Vec::new(), seeds: BTreeSet::new() }
    }

    /// Records a function as affected, so that the tests that ran it are selected.
    pub fn add_function(&mut self, function: SymbolId) -> Result<(), RepoError> {
        match measured_body(self.index, self.map, function)? {
            Some(body) => self.bodies.push(body),
            // A method of an interface has no body to run.
            None if self.index.symbol(self.parent(function)).traits.contains(Traits::ABSTRACT)
                && self.is_bodiless(function)? => {}
            None => _ = self.seeds.insert(function),
        }
        Ok(())
    }

    fn parent(&self, id: SymbolId) -> SymbolId {
        SymbolId { symbol: self.index.symbol(id).parent, ..id }
    }

    fn is_bodiless(&self, function: SymbolId) -> Result<bool, RepoError> {
        Ok(self.index.details(function.file)?.is_ok_and(|details| details.function(function.symbol).is_none()))
    }

    /// Handles a change to a function's signature. Coverage already shows the tests that call it, so a user of the
    /// function is normally added only if it does something else with it, such as passing it as a value.
    pub fn add_signature(&mut self, function: SymbolId) -> Result<(), RepoError> {
        let index = self.index;
        let symbol = index.symbol(function);
        let text = index.source_text(function.file)?;
        let is_lazy =
            index.details(function.file)?.is_ok_and(|it| it.function(function.symbol).is_none_or(|it| it.is_generator))
                || identifiers(symbol.code(&text)).take(3).any(|word| word == "async");
        // Count every caller in two cases: a compiler checks every call, and a generator can be called without its body
        // ever running.
        let all_calls_count =
            is_lazy || index.language(function.file).is_some_and(|language| !language.runs_top_down());
        let name = index.facts(function.file).label(function.symbol).rsplit('.').next().unwrap_or_default();
        self.add_function(function)?;
        let mut users = index.users_of(function).symbols;
        if let Some(owner) = index.owner_of(function).filter(|_| symbol.kind == SymbolKind::Method) {
            users.retain(|&user| user != owner);
            users.extend(index.dependents([function]).into_iter().filter(|&user| index.uses_member(user, symbol.name)));
            self.add_mocking_tests(owner, symbol.traits.contains(Traits::IMPLICIT));
        }
        for user in users {
            let is_call = || -> Result<bool, RepoError> {
                let text = index.source_text(user.file)?;
                Ok(is_only_called(index.symbol(user).code(&text), name))
            };
            if all_calls_count || index.serves_tests(user) || !index.symbol(user).is_function() || !is_call()? {
                self.add_user(user, function)?;
            }
        }
        Ok(())
    }

    /// Adds test code that a method's new signature can break even though the method never runs, which coverage cannot
    /// detect. Such code may call the constructor with arguments that are rejected, or mock the type using its real
    /// signatures.
    fn add_mocking_tests(&mut self, owner: SymbolId, is_implicit: bool) {
        let index = self.index;
        let methods = index.methods_of(owner);
        for user in index.users_of(owner).symbols.into_iter().filter(|&user| index.serves_tests(user)) {
            let runs_no_method = |(test, _): &(&Test, SymbolId)| {
                self.map.of(&test.id).is_none_or(|ran| !methods.iter().any(|&method| has_run(index, method, ran)))
            };
            if is_implicit || index.tests_reaching([user]).iter().any(runs_no_method) {
                self.seeds.insert(user);
            }
        }
    }

    /// Records the code that is affected when a class, constant or import changes, or when a name refers to a different
    /// definition.
    pub fn add(&mut self, start: SymbolId) -> Result<(), RepoError> {
        let index = self.index;
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            if !self.seen.insert(id) {
                continue;
            }
            let kind = index.symbol(id).kind;
            let mut users = index.users_of(id);
            if kind == SymbolKind::Statement
                || kind == SymbolKind::Value && users.symbols.is_empty()
                || !users.uncertain.is_empty()
            {
                self.seeds.insert(id);
                continue;
            }
            if kind == SymbolKind::Type {
                index.methods_of(id).into_iter().try_for_each(|method| self.add_function(method))?;
                // A library may discover a class by itself, and use it without running any of the class's code.
                let is_foreign = index.is_open_type(id) || is_marked(index, id);
                let loaders = index.users_of(SymbolId::module(id.file)).loaders.into_iter();
                for loader in loaders.filter(|&loader| is_foreign || index.symbol(loader).is_function()) {
                    if index.symbol(loader).kind == SymbolKind::Import {
                        self.seeds.extend(index.users_of(loader).symbols);
                    } else {
                        users.symbols.push(loader);
                    }
                }
            }
            // Code that uses the module as a value, or imports it with a wildcard, may use any of the module's names.
            match kind {
                SymbolKind::Module => pending.extend(
                    users.imports.iter().filter(|&&it| is_wildcard(index, it)).map(|it| SymbolId::module(it.file)),
                ),
                _ if index.facts(id.file).scope_of(id.symbol) == 0 => pending.push(SymbolId::module(id.file)),
                _ => {}
            }
            for user in users.symbols {
                if index.serves_tests(user) || index.symbol(user).is_function() || user.symbol == 0 {
                    self.add_user(user, id)?;
                } else {
                    pending.push(user);
                }
            }
        }
        Ok(())
    }

    /// Handles a name that was added to or removed from its module's export list. This affects the name's users in
    /// other files, and code that reads the list.
    pub fn add_export(&mut self, exported: SymbolId) -> Result<(), RepoError> {
        let index = self.index;
        let is_list = CONVENTIONS.export_lists.contains(&index.facts(exported.file).label(exported.symbol));
        let users = index.users_of(exported);
        let whole = index.users_of(SymbolId::module(exported.file)).symbols;
        for user in users.symbols.into_iter().filter(|user| is_list || user.file != exported.file).chain(whole) {
            self.add_user(user, exported)?;
        }
        // An import that gets the name indirectly, through another module's wildcard import, can fail and stop its
        // whole file from loading.
        let is_indirect = |import: &SymbolId| {
            let facts = index.facts(import.file);
            let mut own = facts.imports.iter().filter(|it| it.symbol == import.symbol);
            own.any(|it| index.resolve(import.file, facts.text(it.module)) != Some(Module::File(exported.file)))
        };
        self.seeds.extend(users.imports.into_iter().filter(is_indirect));
        Ok(())
    }

    fn add_user(&mut self, user: SymbolId, used: SymbolId) -> Result<(), RepoError> {
        let index = self.index;
        if index.serves_tests(user) || user.symbol == 0 {
            self.seeds.insert(user);
        } else if !index.symbol(user).is_function() {
            self.add(user)?;
        } else if self.is_read_by_library(user, used)? {
            self.seeds.insert(user);
        } else {
            self.add_function(user)?;
        }
        Ok(())
    }

    /// Whether a function's decorators or signature refer to a symbol in a way that a library acts on. For example, a
    /// framework can reject a request based on the handler's signature, without running the handler.
    fn is_read_by_library(&self, function: SymbolId, used: SymbolId) -> Result<bool, RepoError> {
        let index = self.index;
        let is_foreign = match index.symbol(used).kind {
            SymbolKind::Type => index.is_open_type(used),
            kind => matches!(kind, SymbolKind::Function | SymbolKind::Value),
        };
        if !is_foreign && !is_marked(index, function) {
            return Ok(false);
        }
        let facts = index.facts(function.file);
        let name = index.symbol(used).name;
        let aliases = facts.imports.iter().filter(|import| import.members.last() == Some(&name));
        let mut names: Vec<&str> = aliases.map(|import| facts.label(import.symbol)).collect();
        names.push(index.facts(used.file).label(used.symbol));
        let details = index.details(function.file)?.ok();
        let Some(length) = details.and_then(|it| it.function(function.symbol)).map(|it| it.header_length) else {
            return Ok(true);
        };
        let text = index.source_text(function.file)?;
        let header = index.symbol(function).code(&text).get(..length as usize).unwrap_or_default();
        Ok(identifiers(header).any(|word| names.contains(&word)))
    }
}

fn is_wildcard(index: &Index, id: SymbolId) -> bool {
    index
        .facts(id.file)
        .imports
        .iter()
        .any(|import| import.symbol == id.symbol && import.binding == Binding::Everything)
}

/// Whether every occurrence of `name` in `code` is a call. False if there is none, since the code then uses an alias.
fn is_only_called(code: &str, name: &str) -> bool {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let around = code.match_indices(name).map(|(at, _)| (&code[..at], &code[at + name.len()..]));
    let mut uses =
        around.filter(|(before, after)| !before.ends_with(is_in_word) && !after.starts_with(is_in_word)).peekable();
    uses.peek().is_some() && uses.all(|(_, after)| after.starts_with('('))
}
