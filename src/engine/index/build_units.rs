//! Finds the tests that reach a set of symbols, leaving out tests whose build does not include those symbols.
//!
//! Through an interface, the graph links a test to every implementation. But a test can run only the code in its own
//! build unit (package, module or crate) and in that unit's dependencies.

use std::collections::BTreeMap;

use super::{Index, SymbolId, Test};
use crate::engine::languages::LANGUAGES;
use crate::engine::languages::builds::BuildGraph;
use crate::engine::syntax::facts::Traits;
use crate::engine::syntax::layout::FileId;

/// The maximum number of graph traversals for one language. If the symbols are spread over more build units than this,
/// several units share a traversal, and a test that is built with any of them counts for all of them.
const MAX_GROUPS: usize = 8;

impl Index {
    fn build_graph(&self, language: usize) -> Option<&BuildGraph> {
        let read = || LANGUAGES[language].build_graph(&self.sources_in(language), self.layout_of(language));
        self.builds[language].get_or_init(read).as_ref()
    }

    /// A file's language and unit.
    fn unit_of(&self, file: FileId) -> Option<(usize, usize)> {
        let language = self.source(file)?.language;
        Some((language, self.build_graph(language)?.unit_of(file)?))
    }

    fn tests_in_graph(&self, symbols: &[SymbolId]) -> Vec<(usize, SymbolId)> {
        let graph = self.graph();
        graph.spread(symbols.iter().map(|&symbol| graph.node(symbol)), |_| true).tests(graph)
    }

    /// The tests that can run any of these symbols, in order, each with one symbol that it reaches.
    pub fn tests_reaching(&self, symbols: impl IntoIterator<Item = SymbolId>) -> Vec<(&Test, SymbolId)> {
        let graph = self.graph();
        let symbols: Vec<SymbolId> = symbols.into_iter().collect();
        let spread = graph.spread(symbols.iter().map(|&symbol| graph.node(symbol)), |_| true);
        let mut tests = spread.tests(graph);
        if !tests.is_empty() && symbols.iter().any(|symbol| self.unit_of(symbol.file).is_some()) {
            let mut allowed = self.tests_built_with(&symbols);
            // A program that a test starts may be built from any code.
            let launchers = self.symbols_with(Traits::RUNS_PROGRAM).filter(|&id| spread.contains(graph.node(id)));
            let launching = self.tests_built_with(&Vec::from_iter(launchers));
            tests.retain_mut(|(test, cause)| {
                let built_with = allowed.remove(test);
                *cause = built_with.unwrap_or(*cause);
                built_with.is_some() || launching.contains_key(test)
            });
        }
        tests.into_iter().map(|(test, cause)| (&self.tests()[test], cause)).collect()
    }

    /// Returns the tests that reach one of these symbols and whose build may include it. Maps each test's index to that
    /// symbol.
    fn tests_built_with(&self, symbols: &[SymbolId]) -> BTreeMap<usize, SymbolId> {
        let mut by_language: BTreeMap<Option<usize>, BTreeMap<usize, Vec<SymbolId>>> = BTreeMap::new();
        for &symbol in symbols {
            let (language, unit) = self.unit_of(symbol.file).unzip();
            by_language.entry(language).or_default().entry(unit.unwrap_or(0)).or_default().push(symbol);
        }
        let mut found = BTreeMap::new();
        for (language, by_unit) in by_language {
            let by_unit = Vec::from_iter(by_unit);
            for group in by_unit.chunks(by_unit.len().div_ceil(MAX_GROUPS)) {
                let (units, symbols): (Vec<usize>, Vec<Vec<SymbolId>>) = group.iter().cloned().unzip();
                let tested = language.and_then(|language| self.build_graph(language)).map(|it| it.tested_with(&units));
                for (test, cause) in self.tests_in_graph(&symbols.concat()) {
                    let own = self.unit_of(self.tests()[test].suite.file).filter(|(own, _)| Some(*own) == language);
                    if own.zip(tested.as_ref()).is_none_or(|((_, unit), tested)| tested[unit]) {
                        found.entry(test).or_insert(cause);
                    }
                }
            }
        }
        found
    }
}
