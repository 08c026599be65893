//! The tests that a runner would collect, found without running anything.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Names, Referent, Resolver};
use super::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::TestId;
use crate::engine::syntax::facts::{Binding, Facts, Name, NoteKind, Role, SymbolKind, Traits};
use crate::engine::syntax::layout::{FileId, Layout, Module};
use crate::engine::syntax::lists::starts_with_any;

/// The name of the placeholder for the tests that a file declares in a way that Sprag cannot read.
pub const GENERATED_TESTS: &str = "${generated}";

/// A class with more bases than this is assumed to be in an inheritance cycle.
const MAX_BASES: usize = 200;

/// A test definition together with the file that the runner collects it from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    pub id: TestId,
    /// The line in the file that the test is collected from. For an inherited test, this is the line of the subclass.
    pub line: u32,
    /// The definition, which may be in another file.
    pub symbol: SymbolId,
    /// The innermost class, `describe` or module of the collecting file that holds it.
    pub suite: SymbolId,
    pub skipped: bool,
    /// Its title, or that of an enclosing suite, is computed, so the runner reports names that differ from `id`.
    pub open_title: bool,
}

impl Test {
    /// Whether this is a placeholder for a whole file whose tests are declared by a helper.
    pub fn is_stand_in(&self) -> bool {
        self.symbol == SymbolId::module(self.symbol.file)
    }
}

pub(super) fn find(index: &Index) -> Vec<Test> {
    let sources: Vec<FileId> = index.sources().collect();
    find_in(index, &sources)
}

pub(super) fn find_in(index: &Index, sources: &[FileId]) -> Vec<Test> {
    let names = index.names();
    let classes: Vec<OnceLock<Classes>> = index.sources.iter().map(|_| OnceLock::new()).collect();
    let collect = |&file: &FileId| {
        let layout = index.layout(file).filter(|layout| layout.collects(file))?;
        Some(
            Collector { index, names, classes: &classes, layout, file, facts: index.facts(file), tests: Vec::new() }
                .run(),
        )
    };
    sources.par_iter().filter_map(collect).flatten_iter().collect()
}

/// A file's classes, by symbol.
type Classes = FxHashMap<u32, Class>;

#[derive(Default)]
struct Class {
    bases: Vec<SymbolId>,
    tests: Vec<SymbolId>,
}

fn classes_of(index: &Index, names: &Names, file: FileId) -> Classes {
    let (facts, mut classes) = (index.facts(file), Classes::default());
    let (Some(layout), Some(mut resolver)) = (index.layout(file), Resolver::new(index, names, file)) else {
        return classes;
    };
    for (at, symbol) in (0..).zip(&facts.symbols) {
        let id = SymbolId { file, symbol: at };
        if symbol.kind == SymbolKind::Type {
            let bases = facts
                .uses_of(at)
                .iter()
                .filter(|used| used.role == Role::Inherits)
                .flat_map(|used| resolver.symbols(used.path));
            classes
                .entry(at)
                .or_default()
                .bases
                .extend(bases.filter(|&base| base != id && index.symbol(base).kind == SymbolKind::Type));
        } else if symbol.kind == SymbolKind::Method {
            let is_annotated = || facts.notes_of(at).iter().any(|note| note.kind == NoteKind::Mark);
            let makes_tests = |used: SymbolId| index.symbol(used).traits.contains(Traits::TEST | Traits::ABSTRACT);
            if layout.is_test(file, symbol, facts.label(at))
                || layout.rules().composes_annotations
                    && is_annotated()
                    && facts.uses_of(at).iter().flat_map(|used| resolver.symbols(used.path)).any(makes_tests)
            {
                classes.entry(symbol.parent).or_default().tests.push(id);
            }
        }
    }
    classes
}

struct Collector<'a> {
    index: &'a Index,
    names: &'a Names,
    /// Each file's classes, cached because one base class may be shared by thousands of suites.
    classes: &'a [OnceLock<Classes>],
    layout: &'a dyn Layout,
    file: FileId,
    facts: &'a Facts,
    tests: Vec<Test>,
}

impl<'a> Collector<'a> {
    fn class(&self, id: SymbolId) -> &'a Class {
        &self.classes[id.file.0 as usize].get_or_init(|| classes_of(self.index, self.names, id.file))[&id.symbol]
    }

    fn run(mut self) -> Vec<Test> {
        // Whether the runner looks inside each symbol.
        let mut is_searched = vec![true; self.facts.symbols.len()];
        for (at, symbol) in (0..).zip(&self.facts.symbols).skip(1) {
            let (id, is_seen) = (SymbolId { file: self.file, symbol: at }, is_searched[symbol.parent as usize]);
            is_searched[at as usize] = match symbol.kind {
                SymbolKind::Statement | SymbolKind::Namespace => is_seen,
                SymbolKind::Type if is_seen => self.add_class(id, at),
                // A call such as `it(...)` declares a test anywhere. A test function counts only where the runner
                // looks.
                SymbolKind::Callback if symbol.traits.contains(Traits::TEST) => self.add_function(id, at),
                SymbolKind::Function if is_seen && self.is_test(id) && !self.is_redefined(at) => {
                    self.add_function(id, at)
                }
                _ => false,
            };
        }
        if self.layout.rules().collects_imports {
            self.add_imported();
        }
        if self.tests.is_empty()
            && (self.layout.must_have_tests(self.file) && self.makes_calls()
                || self.may_generate_suite_tests()
                || self.assigns_a_test())
        {
            self.add_generated();
        }
        self.tests.sort_by_key(|test| test.line);
        self.tests
    }

    fn makes_calls(&self) -> bool {
        self.facts.symbols.iter().any(|symbol| {
            symbol.kind == SymbolKind::Statement
                && (symbol.traits.contains(Traits::RUNS_ON_LOAD) || !symbol.uses.is_empty())
        })
    }

    /// Whether the file creates a test by assignment, as in `test_orders = make_test()` or
    /// `TestOrders = Machine.TestCase`. This applies to runners that collect by name.
    fn assigns_a_test(&self) -> bool {
        let resolver = self.layout.rules().collects_imports.then(|| Resolver::new(self.index, self.names, self.file));
        let Some(mut resolver) = resolver.flatten() else { return false };
        let is_helper =
            |id: SymbolId| self.index.symbol(id).kind == SymbolKind::Function && self.index.is_test_code(id.file);
        let mut values = self.facts.children(0).filter(|&at| self.facts.symbol(at).kind == SymbolKind::Value);
        values.any(|at| {
            self.facts.uses_of(at).iter().any(|used| match self.facts.label(at) {
                name if starts_with_any(name, CONVENTIONS.test_class_prefixes) => {
                    let member = self.facts.paths[used.path as usize].name;
                    CONVENTIONS.test_class_members.iter().any(|known| Name::of(known) == member)
                }
                name => {
                    starts_with_any(name, CONVENTIONS.test_function_prefixes)
                        && resolver.symbols(used.path).into_iter().any(is_helper)
                }
            })
        })
    }

    /// Whether some suite uses a name other than `describe`. Such a suite may get its tests from elsewhere, for example
    /// from shared examples.
    fn may_generate_suite_tests(&self) -> bool {
        self.facts.children(0).map(|at| (at, self.facts.symbol(at))).any(|(at, symbol)| {
            let is_suite = symbol.traits & (Traits::SUITE | Traits::SKIPPED) == Traits::SUITE;
            is_suite
                && symbol.kind == SymbolKind::Callback
                && self.facts.descendants(at).chain([at]).flat_map(|at| self.facts.uses_of(at)).count() > 1
        })
    }

    /// Adds one placeholder test for all the tests that a helper declares, so that the file can be selected.
    fn add_generated(&mut self) {
        self.add(SymbolId::module(self.file), 0, 0, GENERATED_TESTS);
        self.tests.iter_mut().for_each(|test| test.open_title = true);
    }

    fn is_test(&self, id: SymbolId) -> bool {
        self.layout.is_test(self.file, self.index.symbol(id), self.index.facts(id.file).label(id.symbol))
    }

    fn is_redefined(&self, at: u32) -> bool {
        let same_name = self.index.parsed(self.file).named(self.facts.symbol(at).name);
        self.facts.scope_of(at) == 0 && same_name.last().is_some_and(|last| last.symbol != at)
    }

    fn is_group(&self, at: u32) -> bool {
        let symbol = self.facts.symbol(at);
        matches!(symbol.kind, SymbolKind::Type | SymbolKind::Namespace) || symbol.traits.contains(Traits::SUITE)
    }

    /// Adds a test. `place` is the symbol that represents it in this file: the test itself, its import, or its class.
    fn add(&mut self, test: SymbolId, place: u32, suite: u32, name: &str) {
        let mut groups: Vec<String> = self
            .facts
            .lineage(suite)
            .filter(|&at| at == suite || self.is_group(at))
            .map(|at| self.facts.label(at).to_owned())
            .collect();
        groups.reverse();
        let around = self.facts.lineage(suite).chain([0]).map(|at| self.facts.symbol(at).traits);
        let traits = around.fold(self.index.symbol(test).traits, Traits::union);
        self.tests.push(Test {
            id: TestId::new(self.index.path(self.file).clone(), groups, name),
            line: self.facts.symbol(place).lines.start,
            symbol: test,
            suite: SymbolId { file: self.file, symbol: suite },
            skipped: traits.contains(Traits::SKIPPED),
            open_title: traits.contains(Traits::OPEN_TITLE),
        });
    }

    /// Adds a test function. Always returns false, because runners do not look for tests inside a test.
    fn add_function(&mut self, test: SymbolId, place: u32) -> bool {
        let suite = self.facts.lineage(place).skip(1).find(|&at| self.is_group(at)).unwrap_or(0);
        self.add(test, place, suite, self.facts.label(place));
        false
    }

    /// Adds a class's own and inherited tests, and says whether it is a suite.
    fn add_class(&mut self, class: SymbolId, place: u32) -> bool {
        let (index, lineage) = (self.index, self.with_bases(class));
        let symbol = index.symbol(class);
        let is_suite = self.layout.is_suite(self.file, symbol, self.facts.label(place))
            || lineage.iter().any(|&base| index.symbol(base).traits.contains(Traits::SUITE_BASE));
        if !is_suite || symbol.traits.contains(Traits::ABSTRACT) {
            return false;
        }
        let mut taken = FxHashSet::default();
        for owner in lineage {
            for test in
                self.class(owner).tests.iter().copied().rev().filter(|&test| taken.insert(index.symbol(test).name))
            {
                let is_own = owner == class && owner.file == self.file;
                self.add(
                    test,
                    if is_own { test.symbol } else { place },
                    place,
                    index.facts(test.file).label(test.symbol),
                );
            }
        }
        true
    }

    /// A class, then its bases in the order in which a method is looked up.
    fn with_bases(&self, class: SymbolId) -> Vec<SymbolId> {
        let (mut lineage, mut pending) = (Vec::new(), vec![class]);
        for _ in 0..MAX_BASES {
            let Some(class) = pending.pop() else { break };
            lineage.retain(|&known| known != class);
            lineage.push(class);
            pending.extend(self.class(class).bases.iter().rev());
        }
        lineage
    }

    fn add_imported(&mut self) {
        let Some(mut resolver) = Resolver::new(self.index, self.names, self.file) else { return };
        for (at, import) in (0..).zip(&self.facts.imports).filter(|(_, import)| import.loaded_by == Some(0)) {
            let resolved = resolver.import(at);
            for &target in resolver.targets(&resolved) {
                match (target, import.binding) {
                    (Referent::Symbol(symbol), Binding::Name) if self.index.is_test_code(symbol.file) => {
                        self.add_foreign(symbol, import.symbol);
                    }
                    (Referent::Module(Module::File(file)), Binding::Everything) if self.index.is_test_code(file) => {
                        for symbol in self.index.facts(file).children(0) {
                            self.add_from_wildcard(SymbolId { file, symbol }, import.symbol);
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    fn add_foreign(&mut self, symbol: SymbolId, import: u32) {
        match self.index.symbol(symbol).kind {
            SymbolKind::Type => self.add_class(symbol, import),
            SymbolKind::Function if self.is_test(symbol) => self.add_function(symbol, import),
            _ => false,
        };
    }

    /// Adds the tests that a wildcard import brings in. The import has no name, so they keep their original names.
    fn add_from_wildcard(&mut self, symbol: SymbolId, import: u32) {
        if !self.index.parsed(self.file).named(self.index.symbol(symbol).name).is_empty() {
            return;
        }
        let (first, name) = (self.tests.len(), self.index.facts(symbol.file).label(symbol.symbol));
        self.add_foreign(symbol, import);
        for test in &mut self.tests[first..] {
            name.clone_into(test.id.groups.last_mut().unwrap_or(&mut test.id.name));
        }
    }
}
